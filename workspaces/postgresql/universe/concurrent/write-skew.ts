# Each withdrawal is covered, and both together are not. The second to commit is refused.
#@ clients: together
step/begin-serializable.gr alice
step/begin-serializable.gr bob
step/withdraw-if-covered.gr alice
step/withdraw-if-covered.gr bob
step/commit.gr alice
step/commit.gr bob
step/balances.gr bob
