library_sources += files(
  'columns.c',
  'diff.c',
  'export.c',
  'parts.c',
  'query.c',
  'record.c',
  'report.c',
  'serve.c',
  'trace.c',
  'view.c',
  'why.c',
)
