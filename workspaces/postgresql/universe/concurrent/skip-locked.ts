# Two workers take different orders from one queue, and neither waits.
#@ clients: together
step/begin.gr alice
step/claim-order.gr alice
step/begin.gr bob
step/claim-order.gr bob &
step/claim-all-at-once.gr bob &
step/rollback.gr bob
step/commit.gr alice
