# Maps, sets and doubles have their own reply types in RESP3.
connection/protocol-3.gr
hash/get-all.gr
set/members.gr
sorted-set/range.gr
