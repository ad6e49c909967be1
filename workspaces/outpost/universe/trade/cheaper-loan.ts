# Bob refinances once, and may not do so twice.
bank/borrow.gr bob
bank/refinance.gr bob
bank/refinance.gr bob
bank/borrow-to-limit.gr bob
report/status.gr bob
bank/refinance.gr alice
