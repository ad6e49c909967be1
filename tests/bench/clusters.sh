#!/bin/sh
# Compares two releases of PostgreSQL as one would without Gristmill: a fresh copy of a cluster for each test, and a dump.
# Usage, in the workspace: clusters.sh SCRATCH WORKERS OLD NEW <list of grains
set -eu
export PGUSER=miller PGDATABASE=postgres LANG=C.UTF-8 TZ=UTC

session() { # SCRATCH VERSION GRAIN OUTPUT
    bin=versions/$2/bin
    export PGHOST="$1/data-$$"
    cp -a "$1/$2" "$PGHOST"
    "$bin/pg_ctl" start --silent -D "$PGHOST" -o "-h '' -k $PGHOST" -l "$PGHOST/log"
    "$bin/psql" --no-psqlrc <"$3" >"$4" 2>&1
    "$bin/pg_dump" --restrict-key gristmill >>"$4"
    "$bin/pg_ctl" stop --silent -D "$PGHOST" -m immediate
    rm -rf "$PGHOST"
}

if [ "$1" = --one ]; then # SCRATCH OLD NEW GRAIN
    session "$2" "$3" "$5" "$2/old-$$"
    session "$2" "$4" "$5" "$2/new-$$"
    diff "$2/old-$$" "$2/new-$$" >"$2/diff-$$" || true
    exit
fi

for version in "$3" "$4"; do
    bin=versions/$version/bin
    "$bin/initdb" --username miller --auth trust --locale C --encoding UTF8 --wal-segsize 1 --no-sync "$1/$version" </dev/null
    cat server.conf >>"$1/$version/postgresql.conf"
    "$bin/postgres" --single -j -D "$1/$version" -c exit_on_error=on postgres <schema.sql
done >/dev/null
xargs -P "$2" -n 1 sh "$0" --one "$1" "$3" "$4"
