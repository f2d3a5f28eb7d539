library_sources += files(
  'arrows.c',
  'counters.c',
  'json.c',
  'lanes.c',
  'scheduling.c',
  'slices.c',
  'tokens.c',
)
