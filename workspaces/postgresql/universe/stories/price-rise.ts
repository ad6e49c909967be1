# A new price reaches the totals, and the clerk sees it.
routine/trigger.gr
routine/sql-function.gr
step/stock.gr clerk
