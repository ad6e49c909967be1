# Files go in and out of the data directory.
dot/import-csv.gr
dot/dump.gr
dot/mode-csv.gr
dot/once-to-file.gr
query/view.gr
dot/backup.gr
