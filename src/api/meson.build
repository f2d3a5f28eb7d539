library_sources += files(
  'diff.c',
  'export.c',
  'query.c',
  'report.c',
  'trace.c',
  'view.c',
  'why.c',
)
