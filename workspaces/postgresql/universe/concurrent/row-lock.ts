# The second charge waits for the first, and neither is lost.
#@ clients: together
step/begin.gr alice
step/charge-alice.gr alice
step/charge-alice.gr bob &
step/who-waits.gr miller
step/commit.gr alice
step/balances.gr bob
