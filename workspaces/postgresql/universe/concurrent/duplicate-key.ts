# Whether an insert is a duplicate is open until the other transaction ends.
#@ clients: together
step/begin.gr alice
step/open-account.gr alice
step/begin.gr bob
step/open-account.gr bob &
step/rollback.gr alice
step/open-account.gr alice &
step/commit.gr bob
step/balances.gr alice
