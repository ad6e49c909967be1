# The admin ends two turns, and the land pays out.
land/designate-mine.gr alice
admin/update.gr admin
report/status.gr alice
admin/update.gr admin
report/census.gr bob
basics/time.gr carol
