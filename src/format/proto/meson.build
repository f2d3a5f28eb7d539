library_sources += files(
  'args.c',
  'bundle.c',
  'events.c',
  'index.c',
  'known_events.c',
  'process_tree.c',
  'proto_format.c',
  'schema.c',
  'survey.c',
  'system_info.c',
  'unpack.c',
  'walk.c',
)
