# A moved key is found only in its new database.
key/move.gr
hash/get-all.gr
connection/select-database.gr
hash/get-all.gr
transaction/begin.gr
key/count.gr
transaction/execute.gr
