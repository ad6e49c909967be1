# Bob digs in before the attack comes.
army/fortify-enemy.gr bob
army/attack-wins-by-one.gr alice
army/fortify-front.gr alice
army/attack-from-bobs-farm.gr bob
report/census.gr bob
report/census.gr alice
