subdir('perfetto')
library_sources += files(
  'chrome.c',
  'chrome_async.c',
  'chrome_clock.c',
  'chrome_flows.c',
  'chrome_states.c',
  'chrome_values.c',
  'importer.c',
  'kineto.c',
  'kineto_waits.c',
  'process_dump.c',
)
