" Only a run in a configuration has a .vimrc.
if filereadable(expand('~/.vimrc'))
  source ~/.vimrc
  " Some options count as a change to the empty buffer, which would stop `:edit`.
  setlocal nomodified
endif
