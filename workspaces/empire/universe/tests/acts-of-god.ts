# The deity changes a country, which is told of it.
deity/give.gr POGO
deity/set-resource.gr POGO
deity/set-sector.gr POGO
deity/edit-country.gr POGO
deity/peek.gr POGO
mail/read-and-keep.gr Millbrook
info/nation.gr Millbrook
