library_sources += files(
  'query.c',
  'report.c',
  'trace.c',
)
