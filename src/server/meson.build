library_sources += files(
  'console.c',
  'console_results.c',
  'parcels.c',
  'report_answer.c',
  'rpc.c',
  'rpc_result.c',
  'standalone.c',
  'viewer.c',
)

microhttpd = dependency('libmicrohttpd', version: '>= 0.9.71', required: false)
library_needs += microhttpd
library_sources += files(microhttpd.found() ? 'http.c' : 'http_absent.c')

esbuild = find_program('esbuild', required: false)
if esbuild.found()
  library_sources += custom_target('page',
    output: 'page.c',
    depfile: 'page.d',
    command: [find_program('bundle.sh'), esbuild, meson.project_source_root() / 'ui', '@OUTPUT@', '@DEPFILE@'])
else
  library_sources += files('page_absent.c')
endif

# So that the linter knows how to compile the stand-ins in a build that has no use for them.
static_library('stand_ins', 'http_absent.c', 'page_absent.c',
  include_directories: private_headers,
  build_by_default: false)

summary({'page (esbuild)': esbuild.found(), 'server (libmicrohttpd)': microhttpd.found()},
  section: 'fenceline view', bool_yn: true)
