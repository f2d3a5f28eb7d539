library_sources += files(
  'error.c',
  'escape.c',
  'input.c',
  'map.c',
  'memory.c',
  'pipeline.c',
  'sort.c',
  'str.c',
  'string_pool.c',
  'vector.c',
  'workers.c',
)
