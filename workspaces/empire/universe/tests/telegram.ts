# A telegram, an announcement and a prayer reach their readers.
mail/telegram.gr
mail/announce.gr
mail/pray.gr
mail/read-and-delete.gr Ryeland
mail/wire.gr Ryeland
mail/read-and-keep.gr POGO
