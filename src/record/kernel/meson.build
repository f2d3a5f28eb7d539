library_sources += files('wanted.c')

tracefs = dependency('libtracefs', version: '>= 1.6', required: false, include_type: 'system')
summary({'kernel events (libtracefs)': tracefs.found()}, section: 'fenceline record', bool_yn: true)
if tracefs.found()
  library_needs += tracefs
  library_sources += files(
    'bundler.c',
    'choice.c',
    'encoder.c',
    'instance.c',
    'kernel.c',
    'markers.c',
    'tasks.c',
  )
  # So that the linter knows how to compile it.
  static_library('without_tracefs', 'without_tracefs.c', include_directories: private_headers, build_by_default: false)
else
  library_sources += files('without_tracefs.c')
endif
