# The miller opens the shop's keys to the clerk.
string/get.gr clerk
acl/grant-shop-keys.gr miller
string/get.gr clerk
