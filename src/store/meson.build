library_sources += files(
  'args.c',
  'block.c',
  'schema.c',
  'store.c',
  'table.c',
  'table_order.c',
  'table_windows.c',
)
