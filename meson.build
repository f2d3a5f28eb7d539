project('fenceline', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=release'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DFENCELINE_VERSION="@0@"'.format(meson.project_version()),
  '-fno-strict-aliasing',
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wvla',
  '-Wno-missing-field-initializers',
  language: 'c')

if get_option('fuzz')
  # Tracing comparisons would double the time that an input takes.
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-coverage=trace-cmp', '-fno-sanitize-recover=all',
    '-gline-tables-only', language: 'c')
endif

library_needs = [
  dependency('threads'),
  cc.find_library('m'),
  dependency('sqlite3'),
  dependency('libzstd'),
  dependency('libisal'),
  dependency('libarchive'),
]

public_headers = include_directories('include')
private_headers = include_directories('src')

# A folder includes only folders above it in this list.
library_sources = []
subdir('src/base')
subdir('src/clock')
subdir('src/store')
subdir('src/event')
subdir('src/format')
subdir('src/model')
subdir('src/gpu')
subdir('src/import')
subdir('src/load')
subdir('src/analysis')
subdir('src/sql')
subdir('src/export')
subdir('src/timeline')
subdir('src/server')
subdir('src/record')
subdir('src/api')

libfenceline = static_library('fenceline', library_sources,
  include_directories: [public_headers, private_headers],
  dependencies: library_needs)

if get_option('fuzz')
  subdir('tests/fuzz')
  subdir_done()
endif

# The same objects. The program keeps its own copy, so that it runs from anywhere and is optimised as a whole.
exports = meson.current_source_dir() / 'src/api/exports.map'
if not get_option('wheel')
  shared_fenceline = shared_library('fenceline',
    link_whole: libfenceline,
    dependencies: library_needs,
    link_args: '-Wl,--version-script=' + exports,
    link_depends: exports,
    version: meson.project_version(),
    soversion: 0,
    install: true)
  install_headers('include/fenceline.h')
  import('pkgconfig').generate(
    name: 'fenceline',
    description: 'Reads GPU and kernel traces',
    libraries: ['-L${libdir}', '-lfenceline'])
endif

# Queries that stay in SQLite's row loop run faster with its archive, whose inner calls are direct. Libraries keep the
# shared one, which the programs that load them may be using too.
sqlite_archive = cc.find_library('sqlite3', static: true, required: false)

subdir('src/cli')
fenceline_program = executable('fenceline', cli_sources,
  include_directories: public_headers,
  link_with: libfenceline,
  dependencies: [sqlite_archive, library_needs, dependency('libedit', include_type: 'system')],
  install: true)

if get_option('wheel')
  subdir('python')
  subdir_done()
endif

# The Vulkan layer runs within other programs, so it shares only headers with the rest. Its exit handler and its
# thread may outlive the loader's dlclose().
if cc.has_header_symbol('vulkan/vk_layer.h', 'VK_VERSION_1_3')
  subdir('src/layer')
  shared_library('VkLayer_fenceline', layer_sources,
    include_directories: private_headers,
    dependencies: dependency('threads'),
    gnu_symbol_visibility: 'hidden',
    link_args: '-Wl,-z,nodelete',
    override_options: 'b_sanitize=none', # a program without a sanitizer cannot load a library with one
    install: true)
  configure_file(input: layer_manifest, output: 'VkLayer_fenceline.json',
    configuration: {'library': './libVkLayer_fenceline.so'})
endif

subdir('packaging')
subdir('tests/unit')
subdir('tests/vulkan')
subdir('tests/nvml')
subdir('tests/fuzz')
subdir('tests/faults')
subdir('bench')
