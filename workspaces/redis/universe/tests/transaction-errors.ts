# An error while queueing aborts the transaction. One while running spares the other commands.
transaction/begin.gr
string/increment.gr
error/too-few-arguments.gr
transaction/execute.gr
transaction/begin.gr
error/wrong-type.gr
string/increment.gr
transaction/execute.gr
