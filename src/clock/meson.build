library_sources += files(
  'clock_graph.c',
  'file_clock.c',
  'tick_fit.c',
)
