# An expiry outlives SET KEEPTTL, but not PERSIST.
expiry/keep-on-set.gr
expiry/time.gr
expiry/persist.gr
expiry/time.gr
expiry/set-in-the-past.gr
hash/get-all.gr
