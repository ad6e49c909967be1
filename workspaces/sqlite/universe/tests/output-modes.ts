# One table in each output mode.
dot/headers-on.gr
dot/null-value.gr
dot/mode-csv.gr
query/customers.gr
dot/mode-json.gr
query/customers.gr
dot/mode-markdown.gr
query/customers.gr
dot/mode-column.gr
query/customers.gr
dot/mode-line.gr
query/customers.gr
dot/mode-insert.gr
query/customers.gr
