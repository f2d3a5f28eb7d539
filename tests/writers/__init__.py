"""Writers of small traces in each format, for the tests and the benchmark."""
