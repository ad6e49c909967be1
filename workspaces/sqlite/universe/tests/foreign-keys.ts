# With foreign keys on, an orphan is refused and a delete cascades.
pragma/foreign-keys-on.gr
write/insert-orphan-order.gr
write/delete-customer.gr
query/orders.gr
pragma/foreign-key-check.gr
