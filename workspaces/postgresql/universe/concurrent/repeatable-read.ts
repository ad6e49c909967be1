# Bob keeps his snapshot, and may not change a row that has changed since.
#@ clients: together
step/begin-repeatable-read.gr bob
step/balances.gr bob
step/charge-alice.gr alice
step/balances.gr bob
step/charge-alice.gr bob
step/rollback.gr bob
