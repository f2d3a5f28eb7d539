library_sources += files('wanted.c')

tracefs = dependency('libtracefs', version: '>= 1.6', required: false, include_type: 'system')
if tracefs.found()
  library_needs += tracefs
  library_sources += files(
    'bundler.c',
    'choice.c',
    'encoder.c',
    'instance.c',
    'kernel.c',
    'proc_file.c',
    'tasks.c',
  )
else
  library_sources += files('without_tracefs.c')
endif
