# A write to a watched key cancels the transaction.
transaction/watch.gr
string/increment.gr
transaction/begin.gr
string/set.gr
transaction/execute.gr
string/get.gr
