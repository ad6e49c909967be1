//! The store's format, and opening it.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::open_lock;
use crate::model::{Context, Problem, Result, Trouble};

/// SQLite's `user_version`. It covers the tables, and how blobs and rows are encoded.
const FORMAT: i64 = 3;

const TABLES: &str = "
    CREATE TABLE blobs (hash BLOB NOT NULL UNIQUE, base BLOB, size INTEGER NOT NULL, packed BLOB NOT NULL);
    CREATE TABLE cache (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, started INTEGER NOT NULL, finished INTEGER,
        plan TEXT NOT NULL, tests TEXT NOT NULL
    );
    CREATE TABLE results (
        run INTEGER NOT NULL, pair INTEGER NOT NULL, name TEXT NOT NULL, position INTEGER NOT NULL,
        outcome TEXT NOT NULL, summary TEXT NOT NULL, rules BLOB NOT NULL, samples BLOB NOT NULL,
        micros INTEGER NOT NULL, is_finding INTEGER NOT NULL, signatures BLOB NOT NULL, comparer INTEGER NOT NULL,
        UNIQUE (run, pair, name)
    );";

/// Its records are migrated as they are read, in `format2.rs`.
const FROM_FORMAT_2: &str = "ALTER TABLE results ADD COLUMN comparer INTEGER NOT NULL DEFAULT 1";

/// The same, for a store that cannot be changed.
const VIEW_OF_FORMAT_2: &str = "CREATE TEMP VIEW results AS SELECT *, 1 AS comparer FROM main.results";

pub(super) const FULL_DISK_HINT: &str =
    "if the disk is full, free some room, as `gristmill gc` does; earlier runs are whole, and `run --resume` goes on";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Journal {
    /// Its index is in shared memory, so all who use the store must be on one host.
    WriteAhead,
    /// It needs only locks, which work between hosts.
    Rollback,
}

/// A store that has had a rollback journal keeps it, since the host that exports a folder sees it as local.
pub(super) fn open(file: &Path, journal: Journal) -> Result<Connection> {
    if !file.exists() {
        // SQLite gives its other files the permissions of this one.
        let mut options = File::options();
        options.create(true).append(true).mode(0o600).custom_flags(libc::O_NOFOLLOW).open(file).cannot("make", file)?;
    }
    let mut database = Connection::open(file).map_err(trouble)?;
    database.busy_timeout(Duration::from_secs(60)).map_err(trouble)?;
    let format = match format_of(&database).map_err(trouble)? {
        0 => {
            let _turn = take_turn(file)?;
            create(&mut database, journal).map_err(trouble)?
        }
        2 => upgrade(&mut database, 2, FROM_FORMAT_2).map_err(trouble)?,
        format => format,
    };
    check_format(file, format)?;
    if journal == Journal::Rollback && journal_of(&database).map_err(trouble)? == Journal::WriteAhead {
        leave_write_ahead(&database, file)?;
    }
    if journal_of(&database).map_err(trouble)? == Journal::WriteAhead {
        // With a write-ahead log this survives any crash of the program, and a power cut loses only the last batches.
        database.pragma_update(None, "synchronous", "NORMAL").map_err(trouble)?;
    }
    Ok(database)
}

/// Opens a store without writing anything, not even beside it.
pub(super) fn open_to_read(file: &Path) -> Result<Connection> {
    let has = |suffix: &str| {
        let mut name = file.as_os_str().to_owned();
        name.push(suffix);
        Path::new(&name).exists()
    };
    let database = if has("-wal") {
        // Without an index of the log that it can share, SQLite can keep one in memory, if it takes no locks.
        connect_to_read(file, "mode=ro&readonly_shm=1", "NORMAL")
            .or_else(|_| connect_to_read(file, "mode=ro&vfs=unix-none", "EXCLUSIVE"))
    } else if has("-journal") {
        connect_to_read(file, "mode=ro", "NORMAL")
    } else {
        // Nobody is writing. Otherwise SQLite would make a log, even to read.
        connect_to_read(file, "immutable=1", "NORMAL")
    };
    let database = database.map_err(trouble)?;
    match format_of(&database).map_err(trouble)? {
        2 => database.execute_batch(VIEW_OF_FORMAT_2).map_err(trouble)?,
        format => check_format(file, format)?,
    }
    Ok(database)
}

fn connect_to_read(file: &Path, parameters: &str, locking_mode: &str) -> rusqlite::Result<Connection> {
    let escaped = |byte: &u8| if *byte == b'/' { "/".to_owned() } else { format!("%{byte:02x}") };
    let path: String = file.as_os_str().as_encoded_bytes().iter().map(escaped).collect();
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let database = Connection::open_with_flags(format!("file:{path}?{parameters}"), flags)?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    database.pragma_update(None, "locking_mode", locking_mode)?;
    database.pragma_update(None, "temp_store", "MEMORY")?;
    // Files are opened only when something is read.
    format_of(&database)?;
    Ok(database)
}

fn check_format(file: &Path, format: i64) -> Result<()> {
    if format == FORMAT {
        return Ok(());
    }
    let (age, hint) = if format > FORMAT {
        ("newer", "upgrade Gristmill; the store was left untouched")
    } else {
        ("older", "no release wrote that format; move the file away to start a new store")
    };
    let cause = format!("{} has format {format}, which is {age} than this Gristmill's {FORMAT}", file.display());
    Err(Problem::new(cause).hint(hint).into())
}

/// The size of the database in bytes, with what is only in its log so far.
pub(super) fn size_of(database: &Connection) -> rusqlite::Result<u64> {
    let pages: u32 = database.pragma_query_value(None, "page_count", |row| row.get(0))?;
    let page_size: u32 = database.pragma_query_value(None, "page_size", |row| row.get(0))?;
    Ok(u64::from(pages) * u64::from(page_size))
}

/// Changing the journal does not wait for other connections, so those who change it take turns.
fn take_turn(file: &Path) -> Result<File> {
    let turn = open_lock(&file.with_file_name("journal.lock"))?;
    turn.lock().cannot("lock", file)?;
    Ok(turn)
}

fn journal_of(database: &Connection) -> rusqlite::Result<Journal> {
    let mode: String = database.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
    Ok(if mode == "wal" { Journal::WriteAhead } else { Journal::Rollback })
}

fn leave_write_ahead(database: &Connection, file: &Path) -> Result<()> {
    let _turn = take_turn(file)?;
    match database.pragma_update(None, "journal_mode", "DELETE") {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
            let cause = format!("{} is in use in a way that is not safe on a network file system", file.display());
            Err(Problem::new(cause).hint("end every other Gristmill that uses it, on any host, and try again").into())
        }
        changed => changed.map_err(trouble),
    }
}

fn format_of(database: &Connection) -> rusqlite::Result<i64> {
    database.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn create(database: &mut Connection, journal: Journal) -> rusqlite::Result<i64> {
    if format_of(database)? == 0 {
        // So `gc` can shrink the file without the room for a copy of it.
        database.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    }
    if journal == Journal::WriteAhead && format_of(database)? == 0 {
        database.pragma_update(None, "synchronous", "NORMAL")?;
        database.pragma_update(None, "journal_mode", "WAL")?;
    }
    upgrade(database, 0, TABLES)
}

/// Takes the store from the format `from` to today's, unless another process has just done so.
fn upgrade(database: &mut Connection, from: i64, statements: &str) -> rusqlite::Result<i64> {
    let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if format_of(&transaction)? == from {
        transaction.execute_batch(statements)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    transaction.commit()?;
    format_of(database)
}

pub(super) fn trouble(error: rusqlite::Error) -> Trouble {
    let problem = Problem::new(format!("cannot use the store in .gristmill: {error}"));
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => problem.hint(FULL_DISK_HINT),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            problem.hint("the file is damaged; move .gristmill/store.db away to start a new store")
        }
        _ => problem,
    }
    .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_moves_to_a_network_leaves_its_write_ahead_log_for_good() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("store.db");
        let local = open(&file, Journal::WriteAhead).unwrap();
        local.execute("INSERT INTO cache VALUES (x'01', x'02')", []).unwrap();
        assert!(open(&file, Journal::Rollback).unwrap_err().to_string().contains("network file system"));
        drop(local);

        for wanted in [Journal::Rollback, Journal::WriteAhead] {
            let database = open(&file, wanted).unwrap();
            assert!(journal_of(&database).unwrap() == Journal::Rollback);
            assert_eq!(database.query_one("SELECT count(*) FROM cache", [], |row| row.get(0)), Ok(1));
        }
    }
}
