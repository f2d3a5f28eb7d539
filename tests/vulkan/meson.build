loader = dependency('vulkan', required: false)
if not is_variable('layer_sources') or not loader.found()
  subdir_done()
endif

program = executable('scenarios', 'main.c', 'command_scenarios.c', 'submit_scenarios.c', 'limit_scenarios.c',
  'extension_scenarios.c', 'gpu.c', 'work.c',
  build_by_default: false,
  dependencies: [loader, dependency('threads')])

mock_driver = shared_module('mock_driver', 'mock/commands.c', 'mock/instance.c', 'mock/objects.c', 'mock/queues.c',
  build_by_default: false,
  c_args: '-Wno-unused-parameter',
  dependencies: [loader.partial_dependency(compile_args: true), dependency('threads')])
configure_file(input: 'mock/mock.json', output: 'mock.json', configuration: {'library': './libmock_driver.so'})

# Unlike the layer that `record` uses, this copy has the build's sanitizers.
checked_layer = shared_module('checked_layer', layer_sources,
  build_by_default: false,
  include_directories: private_headers,
  dependencies: dependency('threads'),
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,-z,nodelete')
configure_file(input: layer_manifest, output: 'VkLayer_fenceline.json',
  configuration: {'library': './libchecked_layer.so'})

alias_target('vulkan-tests', program, mock_driver, checked_layer)
test('vulkan', program, args: 'passes', depends: [mock_driver, checked_layer],
  env: {'VK_DRIVER_FILES': meson.current_build_dir() / 'mock.json'})
