# After the change of folder, orders.jsonl holds only the paid orders.
input/slurp.gr
store/enter-archive.gr
input/slurp.gr
shell/pipeline.gr
shell/file-for-each.gr
