library_sources += files(
  'diff.c',
  'export.c',
  'query.c',
  'record.c',
  'report.c',
  'trace.c',
  'view.c',
  'why.c',
)
