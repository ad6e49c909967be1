# Price changes are logged until the trigger is dropped.
write/raise-prices.gr
query/price-log.gr
schema/drop-trigger.gr
write/raise-prices.gr
query/price-log.gr
