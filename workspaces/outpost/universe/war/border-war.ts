# Alice takes a farm, and bob finds out.
army/enlist-front.gr alice
army/attack-wins.gr alice
report/census.gr alice
post/news.gr bob
report/census.gr bob
army/attack-from-bobs-farm.gr bob
report/nations.gr carol
