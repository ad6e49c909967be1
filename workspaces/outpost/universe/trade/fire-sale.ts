# Bob sells all his oil, and alice buys some.
report/status.gr bob
market/sell-all-oil.gr bob
report/status.gr bob
market/buy-oil.gr alice
market/prices.gr alice
