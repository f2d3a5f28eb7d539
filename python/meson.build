# The wheel: the package, with the library and its header inside, and the command.
# Nothing in it depends on Python's ABI, so one wheel serves every version.
package = import('python').find_installation().get_install_dir(pure: true, subdir: 'fenceline')

# Each wheel is configured afresh, so this list is never stale.
modules = run_command('find', 'fenceline', '-name', '*.py', check: true).stdout().split()
install_data(modules, 'fenceline/py.typed', '../include/fenceline.h', install_dir: package)

shared_library('fenceline',
  link_whole: libfenceline,
  dependencies: library_needs,
  link_args: '-Wl,--version-script=' + exports,
  link_depends: exports,
  install: true,
  install_dir: package)
