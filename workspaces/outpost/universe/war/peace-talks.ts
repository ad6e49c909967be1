# Both sides stand down.
post/tell-asks.gr alice
post/mail.gr bob
diplomacy/peace-with-alice.gr bob
diplomacy/peace-with-bob.gr alice
army/attack-wins.gr alice
post/news.gr carol
