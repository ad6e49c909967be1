//! An SQLite database as its settings, schema and rows.

use std::fmt::Write;
use std::fs;

use bstr::ByteSlice;
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, MAIN_DB};

use crate::model::Hash;

const WAL_FLAGS: std::ops::Range<usize> = 18..20;

pub(super) fn is_database(bytes: &[u8]) -> bool {
    bytes.starts_with(b"SQLite format 3\0")
}

/// The view of the database `bytes` after what is committed in its write-ahead `log`, unless either cannot be read.
pub(super) fn view(bytes: &[u8], log: &[u8]) -> Option<Vec<u8>> {
    let is_in_wal_mode = bytes.get(WAL_FLAGS) == Some(&[2, 2]);
    let mut copy = if log.is_empty() { bytes.to_vec() } else { replayed(bytes, log)? };
    // A database in memory cannot be in WAL mode.
    copy.get_mut(WAL_FLAGS)?.fill(1);
    let mut text = format!("journal: {}\n", if is_in_wal_mode { "wal" } else { "rollback" });
    write_database(&mut text, copy).ok()?;
    Some(text.into_bytes())
}

/// Only SQLite's own recovery knows which frames count, and it needs files. None if it finds no frame that does.
fn replayed(bytes: &[u8], log: &[u8]) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().ok()?;
    let file = folder.path().join("copy");
    fs::write(&file, bytes).ok()?;
    fs::write(folder.path().join("copy-wal"), log).ok()?;
    let database = Connection::open(&file).ok()?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false).ok()?;
    database.pragma_update(None, "synchronous", "OFF").ok()?;
    let frames: i64 = database.query_one("PRAGMA wal_checkpoint(FULL)", [], |row| row.get(1)).ok()?;
    drop(database);
    fs::read(&file).ok().filter(|_| frames > 0)
}

fn write_database(text: &mut String, bytes: Vec<u8>) -> rusqlite::Result<()> {
    let mut database = Connection::open_in_memory()?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    database.deserialize_read_exact(MAIN_DB, bytes.as_slice(), bytes.len(), true)?;

    for setting in ["application_id", "auto_vacuum", "encoding", "page_size", "user_version"] {
        write_rows(text, &database, setting, &format!("PRAGMA {setting}"))?;
    }
    let size: i64 = database.query_one("SELECT * FROM pragma_page_count, pragma_page_size", [], |row| {
        Ok(row.get::<_, i64>(0)? * row.get::<_, i64>(1)?)
    })?;
    // A file that grows in large steps ends in zeros.
    if let Some(rest) = bytes.get(size as usize..).filter(|rest| rest.iter().any(|byte| *byte != 0)) {
        let _ = writeln!(text, "after the last page: {} bytes, hash {}", rest.len(), Hash::of(rest).short());
    }
    // Rows alone would hide an index that no longer agrees with its table.
    let mut integrity = String::new();
    if let Err(error) = write_rows(&mut integrity, &database, "integrity", "PRAGMA integrity_check(10)") {
        let _ = writeln!(integrity, "integrity: {error}");
    }
    text.push_str(&integrity);
    if integrity != "integrity: \"ok\"\n" {
        let _ = writeln!(text, "pages that could not be checked: hash {}", hash_of_pages(bytes).short());
    }
    write_rows(text, &database, "schema", "SELECT type, name, sql FROM sqlite_schema ORDER BY name, type")?;
    let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 ORDER BY name";
    for table in names(&database, tables, [])? {
        let stored = names(&database, "SELECT name FROM pragma_table_xinfo(?1) WHERE hidden != 2", [&table])?;
        let columns = stored.iter().map(|column| identifier(column)).collect::<Vec<_>>().join(", ");
        let query = |rowid| format!("SELECT {rowid}{columns} FROM {} NOT INDEXED", identifier(&table));
        let has_rowid = database.prepare(&query("_rowid_, ")).is_ok();
        write_rows(text, &database, &table, &query(if has_rowid { "_rowid_, " } else { "" }))?;
    }
    Ok(())
}

/// Leaves out the header's count of transactions, and the release of SQLite that wrote it.
fn hash_of_pages(mut bytes: Vec<u8>) -> Hash {
    for field in [24..28, 92..100] {
        bytes.get_mut(field).unwrap_or_default().fill(0);
    }
    Hash::of(&bytes)
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn names(database: &Connection, query: &str, parameters: impl rusqlite::Params) -> rusqlite::Result<Vec<String>> {
    database.prepare(query)?.query_map(parameters, |row| row.get(0))?.collect()
}

fn write_rows(text: &mut String, database: &Connection, label: &str, query: &str) -> rusqlite::Result<()> {
    let mut statement = database.prepare(query)?;
    let columns = statement.column_count();
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let _ = write!(text, "{label}:");
        for column in 0..columns {
            text.push_str(if column == 0 { " " } else { " | " });
            let _ = match row.get_ref(column)? {
                ValueRef::Null => write!(text, "NULL"),
                ValueRef::Integer(integer) => write!(text, "{integer}"),
                ValueRef::Real(real) => write!(text, "{real:?}"),
                ValueRef::Text(bytes) => write!(text, "{:?}", bytes.as_bstr()),
                ValueRef::Blob(bytes) => {
                    write!(text, "x'{}'", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
                }
            };
        }
        text.push('\n');
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written_by(script: &str) -> Vec<u8> {
        let mut database = Connection::open_in_memory().unwrap();
        database.execute_batch(script).unwrap();
        database.serialize(MAIN_DB).unwrap().to_vec()
    }

    #[test]
    fn a_database_shows_its_rows_with_their_types() {
        let script = r#"CREATE TABLE "a""b"(x); INSERT INTO "a""b" VALUES (1), (1.0), ('1'), (x'01'), (NULL);
                        CREATE TABLE w(k PRIMARY KEY) WITHOUT ROWID; INSERT INTO w VALUES (7);"#;
        let text = view(&written_by(script), b"").unwrap();
        let rows = "a\"b: 1 | 1\na\"b: 2 | 1.0\na\"b: 3 | \"1\"\na\"b: 4 | x'01'\na\"b: 5 | NULL\nw: 7\n";
        assert!(text.ends_with(rows.as_bytes()), "{}", text.as_bstr());
    }

    #[test]
    fn bytes_after_the_last_page_show() {
        let whole = written_by("CREATE TABLE t(x)");
        assert_ne!(view(&[&whole, &b"junk"[..]].concat(), b""), view(&whole, b""));
    }

    #[test]
    fn the_log_is_replayed_and_one_that_cannot_be_read_gives_no_view() {
        let folder = tempfile::tempdir().unwrap();
        let database = Connection::open(folder.path().join("db")).unwrap();
        database.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t(x); INSERT INTO t VALUES (7)").unwrap();
        let [bytes, log] = ["db", "db-wal"].map(|name| fs::read(folder.path().join(name)).unwrap());
        assert!(view(&bytes, &log).unwrap().ends_with(b"t: 1 | 7\n"));
        assert_eq!(view(&bytes, b"not a log at all"), None);
    }
}
