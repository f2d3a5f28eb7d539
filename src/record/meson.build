configure_file(output: 'install_paths.h',
  configuration: {'FENCELINE_DATADIR': '"@0@"'.format(get_option('prefix') / get_option('datadir'))})

library_sources += files(
  'vulkan.c',
  'vulkan_listener.c',
)
