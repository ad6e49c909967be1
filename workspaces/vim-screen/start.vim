" Vim would otherwise wait a tenth of a second after each Escape. The bytes of a key all come at once here.
set ttimeoutlen=0

" Only a run in a configuration has a .vimrc.
if filereadable(expand('~/.vimrc'))
  source ~/.vimrc
endif
