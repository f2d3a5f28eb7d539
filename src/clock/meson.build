library_sources += files(
  'clock_graph.c',
)
