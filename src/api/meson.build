library_sources += files(
  'export.c',
  'query.c',
  'report.c',
  'trace.c',
  'view.c',
)
