# The deity adds a country, and turns updates off and on.
deity/add-country.gr POGO
info/country.gr POGO
deity/disable-updates.gr POGO
info/update.gr POGO
deity/enable-updates.gr POGO
