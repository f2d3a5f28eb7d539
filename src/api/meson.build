library_sources += files(
  'report.c',
  'trace.c',
)
