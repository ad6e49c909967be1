# A loan is offered, accepted and partly repaid.
trade/offer-loan.gr Millbrook
trade/accept-loan.gr Ryeland
trade/repay-loan.gr Ryeland
trade/ledger.gr Millbrook
trade/financial.gr Millbrook
