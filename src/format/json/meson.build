library_sources += files(
  'args.c',
  'chunks.c',
  'document.c',
  'event.c',
  'joint.c',
  'json_format.c',
  'number.c',
  'scan.c',
  'top_level.c',
  'value.c',
)
