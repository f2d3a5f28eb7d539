library_sources += files(
  'catalog.c',
  'event_type.c',
  'frame_names.c',
  'problem.c',
  'task_state.c',
)
