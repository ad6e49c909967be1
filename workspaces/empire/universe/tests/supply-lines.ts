# Iron is routed to the warehouse, and the orders are wiped again.
economy/threshold.gr
economy/distribute.gr
economy/distribution-path.gr
economy/stop.gr
economy/start.gr
economy/deliver.gr
sector/level.gr
map/route.gr
economy/wipe.gr
sector/level.gr
