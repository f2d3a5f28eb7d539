library_sources += files(
  'rows.c',
  'rows_csv.c',
  'rows_json.c',
  'rows_table.c',
  'value.c',
)
