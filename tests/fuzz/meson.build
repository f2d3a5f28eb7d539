fuzz_support = static_library('fuzz_support', 'fuzz.c', 'mutate.c',
  c_args: get_option('fuzz') ? '-fno-sanitize=fuzzer-no-link' : [],
  build_by_default: false,
  include_directories: public_headers,
  dependencies: library_needs)

fuzz_targets = {'sql': ['sql.c', []], 'http': ['http.c', []]}
foreach format, mutation : {'text': 'text', 'dat': 'in_place', 'proto': 'proto', 'json': 'text'}
  fuzz_targets += {format: ['trace.c', [f'-DFUZZED_FORMAT=@format@_format', f'-DMUTATE=mutate_@mutation@']]}
endforeach

foreach name, target : fuzz_targets
  executable('fuzz_' + name, target[0],
    c_args: target[1],
    link_args: '-fsanitize=fuzzer',
    build_by_default: get_option('fuzz'), # other builds have them for the linter
    include_directories: [public_headers, private_headers],
    link_with: [fuzz_support, libfenceline],
    dependencies: library_needs)
endforeach
