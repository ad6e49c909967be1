# A notification is sent when its transaction commits, and equal ones are sent once.
#@ clients: together
step/listen.gr bob
step/begin.gr alice
step/notify.gr alice
step/notify.gr alice
step/hear.gr bob
step/commit.gr alice
step/hear.gr bob
