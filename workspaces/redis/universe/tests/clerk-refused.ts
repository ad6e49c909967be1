# A refusal of each kind: key, read-only key, command, script and channel.
string/get.gr clerk
string/increment-float.gr clerk
key/flush.gr clerk
acl/grant-shop-keys.gr clerk
script/call.gr clerk
connection/publish-news.gr clerk
key/count.gr miller
