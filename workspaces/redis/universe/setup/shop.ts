# Makes the start state: a key of each data type.
setup/strings.gr
setup/list.gr
setup/hash.gr
setup/set-mills.gr
setup/set-open.gr
setup/sorted-set.gr
setup/stream-first.gr
setup/stream-second.gr
setup/stream-group.gr
setup/geo.gr
setup/bitmap.gr
setup/hyperloglog.gr
setup/expiring.gr
