# Each step rewrites products.json, which the next one reads.
store/list.gr
store/restock.gr
store/raise-prices.gr
store/drop-bread.gr
store/list.gr
option/from-file.gr
