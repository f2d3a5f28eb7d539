subdir('perfetto')
library_sources += files(
  'chrome.c',
  'chrome_async.c',
  'chrome_flows.c',
  'chrome_values.c',
  'importer.c',
  'process_dump.c',
)
