# Makes the start state. The deity draws the world, and the players clear the bulletins that tell them of it.
deity/draw-world.gr POGO
mail/read-and-delete.gr Millbrook
mail/read-and-delete.gr Ryeland
