library_sources += files(
  'args.c',
  'body.c',
  'columns.c',
  'decode.c',
  'fields.c',
  'header.c',
  'lines.c',
  'pairs.c',
  'pattern.c',
  'spellings.c',
  'text_format.c',
  'value.c',
)
