library_sources += files(
  'compare.c',
  'diff.c',
  'json.c',
  'run.c',
  'run_frames.c',
  'run_work.c',
  'statistics.c',
  'text.c',
)
