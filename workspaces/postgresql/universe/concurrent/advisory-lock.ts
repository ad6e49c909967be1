# A lock of the session outlasts its statement, and passes to the one who waits.
#@ clients: together
step/take-advisory-lock.gr alice
step/try-advisory-lock.gr bob
step/take-advisory-lock.gr bob &
step/free-advisory-lock.gr alice
step/try-advisory-lock.gr alice
step/free-advisory-lock.gr bob
