# A visitor may read the rules, but not play.
info/version.gr Visitor
info/country.gr Visitor
show/ship-build.gr Visitor
economy/designate.gr Visitor
