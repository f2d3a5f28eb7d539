# A sanitizer has its own allocator, so the tests run only the optimised build of these.
faults = shared_library('faults', 'faults.c', override_options: ['b_sanitize=none', 'b_lto=false'])
executable('starve', 'starve.c', include_directories: public_headers, link_with: [faults, shared_fenceline])
