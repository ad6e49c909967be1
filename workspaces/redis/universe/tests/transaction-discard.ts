# A discarded transaction writes nothing.
transaction/begin.gr
key/flush.gr
transaction/discard.gr
key/count.gr
