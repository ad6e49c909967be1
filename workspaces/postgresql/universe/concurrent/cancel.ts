# A statement that waits can be cancelled from another session.
#@ clients: together
step/begin.gr alice
step/charge-bob.gr alice
step/charge-bob.gr bob &
step/cancel-bob.gr miller
step/commit.gr alice
step/balances.gr bob
