library_sources += files(
  'atrace.c',
  'cpu_power.c',
  'lanes.c',
  'machine.c',
  'ring_buffer.c',
  'sched.c',
  'slices.c',
  'task.c',
  'thread_state.c',
  'threads.c',
  'tracks.c',
)
