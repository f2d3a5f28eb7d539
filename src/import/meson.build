subdir('perfetto')
library_sources += files(
  'importer.c',
)
