# The new customer is kept and the new prices are not.
transaction/begin.gr
write/insert-customer.gr
transaction/savepoint.gr
write/raise-prices.gr
transaction/rollback-to-savepoint.gr
transaction/commit.gr
query/customers.gr
query/products.gr
