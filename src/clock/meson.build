library_sources += files(
  'clock_graph.c',
  'tick_fit.c',
)
