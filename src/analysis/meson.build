library_sources += files(
  'frequency.c',
  'json_writer.c',
  'owners.c',
  'page.c',
  'report.c',
  'report_cpu.c',
  'report_display.c',
  'report_gpu.c',
  'report_json.c',
  'report_text.c',
  'units.c',
  'window.c',
)
