# The command line sees only the public header.
cli_sources = files(
  'browser.c',
  'command.c',
  'completion.c',
  'diff.c',
  'export.c',
  'line_editor.c',
  'main.c',
  'query.c',
  'record.c',
  'report.c',
  'runner.c',
  'shell.c',
  'shell_schema.c',
  'view.c',
  'why.c',
)
