layer_sources = files(
  'additions.c',
  'buffer.c',
  'calls.c',
  'collector.c',
  'command_buffer.c',
  'commands.c',
  'connection.c',
  'device.c',
  'gpu_clock.c',
  'gpu_number.c',
  'handles.c',
  'loader.c',
  'overlap.c',
  'packets.c',
  'queue.c',
  'recording.c',
  'stages.c',
  'submit.c',
  'transfer.c',
)
layer_manifest = files('manifest.json.in')

configure_file(input: layer_manifest, output: 'VkLayer_fenceline.json',
  configuration: {'library': get_option('prefix') / get_option('libdir') / 'libVkLayer_fenceline.so'},
  install_dir: get_option('datadir') / 'vulkan/explicit_layer.d')
