if tracefs.found()
  executable('replay_dat', 'replay_dat.c',
    include_directories: [public_headers, private_headers],
    link_with: libfenceline,
    dependencies: library_needs)
endif

# The guest's test compiles this itself, without sanitizers. It is here for the linter.
executable('gpu_jobs', '../guest/gpu_jobs.c', dependencies: dependency('threads'), build_by_default: false)

cmocka = dependency('cmocka', required: false)
if not cmocka.found()
  subdir_done()
endif

foreach name : [
  'sessions',
  'open',
  'base',
  'table',
  'arrow',
]
  test(name, executable('test_' + name, 'test_' + name + '.c',
    build_by_default: false,
    include_directories: [public_headers, private_headers],
    link_with: libfenceline,
    dependencies: [cmocka, library_needs]))
endforeach
