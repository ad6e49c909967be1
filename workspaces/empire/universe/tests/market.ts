# Millbrook sells, and Ryeland bids.
trade/sell.gr Millbrook
trade/price-ship.gr Millbrook
trade/buy.gr Ryeland
trade/market.gr Ryeland
trade/units-for-sale.gr Ryeland
