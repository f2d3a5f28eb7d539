library_sources += files(
  'fd_vfs.c',
  'kept_rows.c',
  'sqlite.c',
)
