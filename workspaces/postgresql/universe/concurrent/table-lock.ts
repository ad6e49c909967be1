# Even a reader waits for a locked table. Alice never commits, so her quitting releases him.
#@ clients: together
step/begin.gr alice
step/lock-accounts.gr alice
step/charge-bob.gr alice
step/balances.gr bob &
step/who-waits.gr miller
