library_sources += files(
  'error.c',
  'escape.c',
  'input.c',
  'map.c',
  'memory.c',
  'output.c',
  'pipeline.c',
  'sort.c',
  'str.c',
  'string_pool.c',
  'vector.c',
  'workers.c',
)
