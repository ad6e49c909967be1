# A deadlock costs the transaction that looks for it first, which is made certain here.
#@ clients: together
step/never-look-for-deadlocks.gr miller
step/look-for-deadlocks-at-once.gr miller
step/begin.gr alice
step/begin.gr miller
step/charge-alice.gr alice
step/charge-bob.gr miller
step/charge-bob.gr alice &
step/charge-alice.gr miller
step/rollback.gr miller
step/commit.gr alice
