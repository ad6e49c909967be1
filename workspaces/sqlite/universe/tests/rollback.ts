# A rolled-back delete leaves every order in place.
transaction/begin.gr
write/delete-all-orders.gr
query/orders.gr
transaction/rollback.gr
query/orders.gr
