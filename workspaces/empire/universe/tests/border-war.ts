# Millbrook shells and takes a border sector, and Ryeland learns of it.
diplomacy/declare-war.gr
combat/fire-fort.gr
combat/attack.gr
mail/read-and-keep.gr Ryeland
info/lost.gr Ryeland
info/newspaper.gr Ryeland
