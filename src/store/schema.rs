//! The store's format, and opening it.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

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

pub(super) fn open(file: &Path) -> Result<Connection> {
    if !file.exists() {
        // SQLite gives its other files the permissions of this one.
        let mut options = File::options();
        options.create(true).append(true).mode(0o600).custom_flags(libc::O_NOFOLLOW).open(file).cannot("make", file)?;
    }
    let mut database = Connection::open(file).map_err(trouble)?;
    database.busy_timeout(Duration::from_secs(60)).map_err(trouble)?;
    let format = match format_of(&database).map_err(trouble)? {
        0 => {
            // Changing the journal mode does not wait for other connections, so two first runs take turns.
            let turn = File::open(file.with_file_name(".gitignore")).cannot("open the folder of", file)?;
            turn.lock().cannot("lock", file)?;
            create(&mut database).map_err(trouble)?
        }
        2 => upgrade(&mut database, 2, FROM_FORMAT_2).map_err(trouble)?,
        format => format,
    };
    if format != FORMAT {
        let (age, hint) = if format > FORMAT {
            ("newer", "upgrade Gristmill; the store was left untouched")
        } else {
            ("older", "no release wrote that format; move the file away to start a new store")
        };
        let cause = format!("{} has format {format}, which is {age} than this Gristmill's {FORMAT}", file.display());
        return Err(Problem::new(cause).hint(hint).into());
    }
    // With a write-ahead log this survives any crash of the program, and a power cut loses only the last batches.
    database.pragma_update(None, "synchronous", "NORMAL").map_err(trouble)?;
    Ok(database)
}

fn format_of(database: &Connection) -> rusqlite::Result<i64> {
    database.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn create(database: &mut Connection) -> rusqlite::Result<i64> {
    database.pragma_update(None, "synchronous", "NORMAL")?;
    database.pragma_update(None, "journal_mode", "WAL")?;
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
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            problem.hint("if the disk is full, free some room; earlier runs are whole, and `run --resume` goes on")
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            problem.hint("the file is damaged; move .gristmill/store.db away to start a new store")
        }
        _ => problem,
    }
    .into()
}
