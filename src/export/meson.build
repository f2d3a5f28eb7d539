subdir('json')
subdir('perfetto')
subdir('sqlite')
library_sources += files(
  'arrow.c',
  'columns.c',
  'cut.c',
  'parts.c',
  'rows.c',
  'rows_csv.c',
  'rows_json.c',
  'rows_table.c',
  'value.c',
)
