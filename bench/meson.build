# Wrapping needs calls between objects, so `./dev bench serial` builds this without link-time optimisation.
executable('serial', 'serial.c',
  build_by_default: false,
  link_args: '-Wl,--wrap=workers_wait,--wrap=workers_for_each,--wrap=parallel_for',
  include_directories: [public_headers, private_headers],
  link_with: libfenceline,
  dependencies: library_needs)
