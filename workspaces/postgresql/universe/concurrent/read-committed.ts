# Bob sees the charge only once it is committed, though his own transaction began before.
#@ clients: together
step/begin.gr alice
step/begin.gr bob
step/charge-alice.gr alice
step/balances.gr bob
step/commit.gr alice
step/balances.gr bob
step/commit.gr bob
