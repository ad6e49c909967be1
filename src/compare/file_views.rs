//! The built-in views: SQLite files as rows, JSON with one value a line, and gzip unpacked.

use std::fmt::Write;
use std::io::Read;

use bstr::ByteSlice;
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, MAIN_DB};

use crate::model::limits;

/// The view of the file at `path`, if it is of a known kind and can be read as such.
pub(super) fn view(path: &[u8], bytes: &[u8]) -> Option<Vec<u8>> {
    if !bytes.starts_with(b"\x1f\x8b") {
        return unpacked_view(path, bytes);
    }
    let mut unpacked = Vec::new();
    flate2::read::MultiGzDecoder::new(bytes).take(limits::DATA_FILE as u64 + 1).read_to_end(&mut unpacked).ok()?;
    let path = path.strip_suffix(b".gz").unwrap_or(path);
    (unpacked.len() <= limits::DATA_FILE).then(|| unpacked_view(path, &unpacked).unwrap_or(unpacked))
}

fn unpacked_view(path: &[u8], bytes: &[u8]) -> Option<Vec<u8>> {
    if bytes.starts_with(b"SQLite format 3\0") {
        sqlite_rows(bytes).ok().map(String::into_bytes)
    } else {
        let is_json = path.ends_with(b".json") && serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok();
        is_json.then(|| indented_json(bytes))
    }
}

/// Lays valid JSON out afresh. Parsing it into values would round its numbers and drop repeated keys.
fn indented_json(json: &[u8]) -> Vec<u8> {
    const DEEPEST_INDENT: usize = 40;
    let mut text = Vec::with_capacity(json.len() * 2);
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    let new_line =
        |text: &mut Vec<u8>, depth: usize| text.extend(format!("\n{}", "  ".repeat(depth.min(DEEPEST_INDENT))).bytes());
    for &byte in json {
        if in_string {
            (in_string, escaped) = (escaped || byte != b'"', !escaped && byte == b'\\');
            text.push(byte);
            continue;
        }
        if matches!(byte, b'}' | b']') {
            depth -= 1;
            new_line(&mut text, depth);
        }
        text.extend(Some(byte).filter(|byte| !byte.is_ascii_whitespace()));
        depth += usize::from(matches!(byte, b'{' | b'['));
        match byte {
            b'"' => in_string = true,
            b':' => text.push(b' '),
            b'{' | b'[' | b',' => new_line(&mut text, depth),
            _ => {}
        }
    }
    text.push(b'\n');
    text
}

/// The settings, schema and rows of a database, read from a copy in memory.
fn sqlite_rows(bytes: &[u8]) -> rusqlite::Result<String> {
    const WAL_FLAGS: std::ops::Range<usize> = 18..20;
    let mut copy = bytes.to_vec();
    let mut text = format!("journal: {}\n", if copy.get(WAL_FLAGS) == Some(&[2, 2]) { "wal" } else { "rollback" });
    // A database in memory cannot be in WAL mode.
    copy.get_mut(WAL_FLAGS).into_iter().flatten().for_each(|flag| *flag = 1);
    let mut database = Connection::open_in_memory()?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    database.deserialize_read_exact(MAIN_DB, copy.as_slice(), copy.len(), true)?;

    for setting in ["application_id", "auto_vacuum", "encoding", "page_size", "user_version"] {
        write_rows(&mut text, &database, setting, &format!("PRAGMA {setting}"))?;
    }
    // Rows alone would hide an index that no longer agrees with its table.
    if let Err(error) = write_rows(&mut text, &database, "integrity", "PRAGMA integrity_check(10)") {
        let _ = writeln!(text, "integrity: {error}");
    }
    write_rows(&mut text, &database, "schema", "SELECT type, name, sql FROM sqlite_schema ORDER BY name, type")?;
    let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 ORDER BY name";
    for table in names(&database, tables, [])? {
        let stored = names(&database, "SELECT name FROM pragma_table_xinfo(?1) WHERE hidden != 2", [&table])?;
        let columns = stored.iter().map(|column| identifier(column)).collect::<Vec<_>>().join(", ");
        let query = |rowid| format!("SELECT {rowid}{columns} FROM {} NOT INDEXED", identifier(&table));
        let has_rowid = database.prepare(&query("_rowid_, ")).is_ok();
        write_rows(&mut text, &database, &table, &query(if has_rowid { "_rowid_, " } else { "" }))?;
    }
    Ok(text)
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

    #[test]
    fn json_loses_its_layout_and_nothing_else() {
        let json = br#"{"a" : 12345678901234567890123, "a":["x, \" {"]}"#;
        let expected = "{\n  \"a\": 12345678901234567890123,\n  \"a\": [\n    \"x, \\\" {\"\n  ]\n}\n";
        assert_eq!(view(b"f.json", json).unwrap().as_bstr(), expected);
        assert_eq!(view(b"f.json", b"{broken"), None);
    }

    #[test]
    fn a_database_shows_its_rows_with_their_types() {
        let mut database = Connection::open_in_memory().unwrap();
        let script = r#"CREATE TABLE "a""b"(x); INSERT INTO "a""b" VALUES (1), (1.0), ('1'), (x'01'), (NULL);
                        CREATE TABLE w(k PRIMARY KEY) WITHOUT ROWID; INSERT INTO w VALUES (7);"#;
        database.execute_batch(script).unwrap();
        let text = view(b"any", &database.serialize(MAIN_DB).unwrap()).unwrap();
        let rows = "a\"b: 1 | 1\na\"b: 2 | 1.0\na\"b: 3 | \"1\"\na\"b: 4 | x'01'\na\"b: 5 | NULL\nw: 7\n";
        assert!(text.ends_with(rows.as_bytes()), "{}", text.as_bstr());
    }

    #[test]
    fn gzip_loses_its_timestamp() {
        let packed = |time| {
            let mut encoder = flate2::GzBuilder::new().mtime(time).write(Vec::new(), flate2::Compression::fast());
            std::io::Write::write_all(&mut encoder, b"text\n").unwrap();
            encoder.finish().unwrap()
        };
        assert_ne!(packed(1), packed(2));
        assert_eq!([1, 2].map(|time| view(b"f.gz", &packed(time)).unwrap()), [b"text\n"; 2]);
    }
}
