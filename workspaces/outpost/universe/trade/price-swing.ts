# One nation's trades move the price for the others.
market/prices.gr bob
market/buy-moves-price.gr alice
market/prices.gr bob
market/sell-moves-price.gr bob
market/prices.gr carol
market/buy-food.gr carol
