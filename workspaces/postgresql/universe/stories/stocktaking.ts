# The clerk counts the stock, and the open orders are taken from it.
step/count-stock.gr clerk
write/update-from.gr miller
step/stock.gr clerk
