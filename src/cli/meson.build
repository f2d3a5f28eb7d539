# The command line sees only the public header.
cli_sources = files(
  'command.c',
  'main.c',
  'report.c',
)
