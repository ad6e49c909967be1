# A trigger written over several lines refuses a large order.
multiline/create-trigger.gr
write/insert-order.gr
query/orders.gr
