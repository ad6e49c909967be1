//! Where a statement of SQL ends, and what is quoted in it.

use std::ffi::CString;
use std::sync::LazyLock;

use regex::Regex;

use crate::convert::regex;

/// PostgreSQL's quotes, such as `$$` and `$body$`.
static DOLLAR_QUOTE: LazyLock<Regex> = LazyLock::new(|| regex(r"\B\$(?:[A-Za-z_]\w*)?\$"));
/// PostgreSQL's triggers have no `END`, which SQLite would wait for.
static CALLS_A_FUNCTION: LazyLock<Regex> = LazyLock::new(|| regex(r"(?is)\bexecute\s+(?:function|procedure)\b.*;\s*$"));
/// Comments, and quoted text and names.
static NOT_CODE: LazyLock<Regex> = LazyLock::new(|| regex(r#"--[^\n]*|(?s:/\*.*?\*/)|'[^']*'|"[^"]*""#));

/// Whether `sql` ends with a semicolon that ends a statement.
pub(in crate::convert) fn is_complete(sql: &str) -> bool {
    let Some(sql) = without_dollar_quotes(sql) else { return false };
    if CALLS_A_FUNCTION.is_match(&sql) {
        return true;
    }
    // Without the newline, a comment after the semicolon would count as still open.
    let Ok(sql) = CString::new(sql + "\n") else { return false };
    // SAFETY: the pointer is to text that ends in a zero byte and outlives the call, which only reads it.
    unsafe { rusqlite::ffi::sqlite3_complete(sql.as_ptr()) == 1 }
}

/// None if one is never closed.
fn without_dollar_quotes(sql: &str) -> Option<String> {
    let mut kept = String::new();
    let mut rest = sql;
    while let Some(quote) = DOLLAR_QUOTE.find(rest) {
        let skipped = NOT_CODE.find(rest).filter(|other| other.start() < quote.start());
        if let Some(other) = skipped {
            kept.push_str(&rest[..other.end()]);
            rest = &rest[other.end()..];
        } else {
            kept.push_str(&rest[..quote.start()]);
            rest = rest[quote.end()..].split_once(quote.as_str())?.1;
        }
    }
    Some(kept + rest)
}

/// `sql` with a semicolon at its end. None if that would not end it.
pub(in crate::convert) fn ended(sql: &str) -> Option<String> {
    let sql = sql.trim_end();
    ["", ";", "\n;"].into_iter().map(|end| format!("{sql}{end}")).find(|sql| is_complete(sql))
}

/// Whether `sql` holds nothing but white space and whole comments.
pub(in crate::convert) fn is_comment(sql: &str) -> bool {
    let mut rest = sql.trim_start();
    while rest.starts_with("--") || rest.starts_with("/*") {
        let Some(comment) = NOT_CODE.find(rest).filter(|comment| comment.start() == 0) else { return false };
        rest = rest[comment.end()..].trim_start();
    }
    rest.is_empty()
}

/// `sql` with spaces for the tabs outside quotes. At a prompt, a tab asks for completions.
pub(in crate::convert) fn without_tabs(sql: &str) -> String {
    if !sql.contains('\t') {
        return sql.to_owned();
    }
    let mut changed = String::new();
    let mut done = 0;
    for quoted in NOT_CODE.find_iter(sql).filter(|found| found.as_str().starts_with(['\'', '"'])) {
        changed.push_str(&sql[done..quoted.start()].replace('\t', " "));
        changed.push_str(quoted.as_str());
        done = quoted.end();
    }
    changed + &sql[done..].replace('\t', " ")
}
