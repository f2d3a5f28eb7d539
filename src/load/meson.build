library_sources += files(
  'codecs.c',
  'cpu_tables.c',
  'decode_queue.c',
  'file_tables.c',
  'filter.c',
  'loader.c',
  'machine_plan.c',
  'merge.c',
  'models.c',
  'source.c',
  'unpack_archive.c',
  'unwrap.c',
)
