library_sources += files(
  'args.c',
  'body.c',
  'columns.c',
  'decode.c',
  'header.c',
  'lines.c',
  'pairs.c',
  'pattern.c',
  'text_format.c',
  'value.c',
)
