library_sources += files(
  'catalog.c',
  'event_type.c',
  'problem.c',
  'task_state.c',
)
