# What `meson install` gives besides the program, the library and the layer.
fs = import('fs')
bindir = get_option('bindir')
datadir = get_option('datadir')

# Not in bindir, where it would hide Perfetto's own program, or clash with its package.
link_folder = get_option('libexecdir') / 'fenceline'
way_up = ''
foreach _ : link_folder.split('/')
  way_up += '../'
endforeach
install_symlink('trace_processor_shell',
  install_dir: link_folder,
  pointing_to: (fs.is_absolute(link_folder) ? get_option('prefix') : way_up) / bindir / 'fenceline')

install_data('../README.md', '../LICENSE', install_dir: datadir / 'doc/fenceline')
install_subdir('../docs', install_dir: datadir / 'doc/fenceline', exclude_files: 'make_tables.py')
install_data('../examples/busiest.c', install_dir: datadir / 'doc/fenceline/examples')

# These come from the program's own help, so they cannot drift from it.
if not meson.is_cross_build()
  custom_target('manual',
    input: ['make_manual.py', 'fenceline.1.in'],
    output: ['fenceline.1', 'fenceline', '_fenceline', 'fenceline.fish'],
    command: [find_program('python3'), '-B', '@INPUT0@', fenceline_program, '@OUTDIR@'],
    install: true,
    install_dir: [get_option('mandir') / 'man1', datadir / 'bash-completion/completions',
                  datadir / 'zsh/site-functions', datadir / 'fish/vendor_completions.d'])
endif

# So that the compiler and the linter see the example.
executable('busiest', '../examples/busiest.c',
  build_by_default: false,
  include_directories: public_headers,
  link_with: shared_fenceline)
