# Carol borrows, and pays it all back.
bank/borrow-asks.gr carol
report/status.gr carol
bank/repay.gr carol
bank/repay.gr alice
bank/repay.gr carol
report/status.gr carol
