# $customer passes from grain to grain.
store/best-customer.gr
store/add-order.gr
store/customer-orders.gr
store/settle-orders.gr
store/customer-orders.gr
