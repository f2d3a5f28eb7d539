configure_file(output: 'install_paths.h',
  configuration: {'FENCELINE_DATADIR': '"@0@"'.format(get_option('prefix') / get_option('datadir'))})

subdir('counters')

library_sources += files(
  'background.c',
  'child.c',
  'offspring.c',
  'proc_file.c',
  'recording.c',
  'sink.c',
  'source.c',
  'system_packets.c',
  'tool_config.c',
  'trace_writer.c',
  'user.c',
  'vulkan.c',
  'vulkan_listener.c',
)
subdir('kernel')
