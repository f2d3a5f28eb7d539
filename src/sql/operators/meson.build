library_sources += files(
  'event_text.c',
  'interval_overlaps.c',
  'slice_functions.c',
  'slice_graph.c',
  'span_definition.c',
  'span_index.c',
  'span_input.c',
  'span_join.c',
  'span_plan.c',
  'span_reading.c',
  'span_sweep.c',
  'to_ftrace.c',
)
