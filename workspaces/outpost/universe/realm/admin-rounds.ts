# What the admin may do, and a player may not.
basics/help.gr admin
admin/grant-asks.gr admin
admin/grant-unknown-nation.gr admin
admin/update.gr bob
report/status.gr bob
