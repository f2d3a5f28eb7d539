library_sources += files('html.c', 'scripts.c', )
