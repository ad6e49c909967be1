# A new country leaves its sanctuary.
sector/census.gr Oatshire
country/break-sanctuary.gr Oatshire
sector/census.gr Oatshire
info/nation.gr Oatshire
