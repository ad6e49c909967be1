# Scripts and functions can be called once they are loaded.
script/run-loaded.gr
script/load.gr
script/run-loaded.gr
script/load-function.gr
script/call-function.gr
script/list-functions.gr
