# The clerk changes the stock, and the miller sees it.
acl/who-am-i.gr clerk
hash/increment.gr clerk
connection/publish.gr clerk
hash/get-all.gr miller
