# Past the memory limit, writes are refused and reads are not.
server/limit-memory.gr
string/set.gr
string/get.gr
