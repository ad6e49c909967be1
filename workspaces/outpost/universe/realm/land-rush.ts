# Three nations race for the same empty land.
land/explore-south.gr carol
land/explore-south.gr alice
land/explore-asks.gr bob
land/explore-north.gr alice
report/map.gr admin
report/nations.gr admin
