loader = dependency('vulkan', required: false)
glslang = find_program('glslangValidator', required: false)
if not loader.found() or not glslang.found()
  subdir_done()
endif

shader = custom_target(input: 'nothing.comp', output: 'nothing.h',
  command: [glslang, '--quiet', '-V', '--vn', 'nothing', '-o', '@OUTPUT@', '@INPUT@'])

program = executable('scenarios', 'scenarios.c', 'gpu.c', 'work.c', shader,
  build_by_default: false,
  dependencies: [loader, dependency('threads')])

mock_driver = shared_module('mock_driver', 'mock/commands.c', 'mock/instance.c', 'mock/objects.c', 'mock/queues.c',
  build_by_default: false,
  c_args: '-Wno-unused-parameter',
  dependencies: [loader.partial_dependency(compile_args: true), dependency('threads')])
configure_file(input: 'mock/mock.json', output: 'mock.json', copy: true)

alias_target('vulkan-tests', program, mock_driver)
test('vulkan', program, args: 'passes', depends: mock_driver,
  env: {'VK_DRIVER_FILES': meson.current_build_dir() / 'mock.json'})
