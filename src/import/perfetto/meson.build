library_sources += files(
  'arg_tree.c',
  'described_tasks.c',
  'described_tracks.c',
  'event_args.c',
  'event_counters.c',
  'legacy_events.c',
  'packets.c',
  'sequences.c',
  'track_events.c',
  'track_groups.c',
)
