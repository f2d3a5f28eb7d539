library_sources += files(
  'packets.c',
  'sequences.c',
)
