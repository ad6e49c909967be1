# Alice turns on her ally.
army/attack-carol.gr alice
diplomacy/war-on-carol.gr alice
army/enlist-asks.gr alice
army/attack-carol.gr alice
post/news.gr carol
diplomacy/peace-with-alice.gr carol
navy/sail-to-ally.gr alice
