# A telegram reaches only its reader, and only once.
post/tell-carol.gr alice
post/tell-alice.gr carol
post/mail.gr bob
post/mail.gr carol
post/mail.gr carol
post/mail.gr alice
