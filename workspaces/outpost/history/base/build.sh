#!/bin/sh
# Builds the four programs into bin/. Honours CC and CFLAGS.
set -e
compile="${CC:-cc} -std=c11 -D_POSIX_C_SOURCE=200809L -Wall -Wextra -pedantic ${CFLAGS:--O0}"

mkdir -p bin obj
for source in src/*.c; do
    name=${source#src/}
    $compile -c "$source" -o "obj/${name%.c}.o"
done

game="obj/config.o obj/store.o obj/world.o"
$compile -o bin/outpost-server obj/server.o obj/session.o obj/args.o obj/commands.o obj/cmd_*.o $game
$compile -o bin/outpost-init obj/init.o $game
$compile -o bin/outpost-dump obj/dump.o $game
$compile -o bin/outpost obj/client.o
