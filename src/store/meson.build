library_sources += files(
  'arg_finder.c',
  'arg_list.c',
  'arg_scan.c',
  'args.c',
  'block.c',
  'block_pack.c',
  'schema.c',
  'store.c',
  'table.c',
  'table_order.c',
  'table_windows.c',
)
