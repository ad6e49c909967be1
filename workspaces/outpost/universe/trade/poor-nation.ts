# Carol needs help before she can build.
navy/build-in-carols-harbor.gr carol
market/buy-iron.gr carol
admin/grant-carol.gr admin
market/buy-iron.gr carol
navy/build-in-carols-harbor.gr carol
navy/fleet.gr carol
