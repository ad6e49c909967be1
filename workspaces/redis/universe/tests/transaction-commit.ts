# Queued writes take effect together.
transaction/begin.gr
string/increment.gr
hash/increment.gr
list/pop.gr
transaction/execute.gr
hash/get-all.gr
