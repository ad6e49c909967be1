# Allies can share a map.
diplomacy/declare-alliance.gr Millbrook
diplomacy/ally-with-millbrook.gr Ryeland
map/map.gr Ryeland
map/map.gr Millbrook
diplomacy/share-map.gr Millbrook
map/remembered.gr Ryeland
info/relations.gr Ryeland
