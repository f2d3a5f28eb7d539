library_sources += files(
  'importer.c',
)
