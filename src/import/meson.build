subdir('perfetto')
library_sources += files(
  'importer.c',
  'process_dump.c',
)
