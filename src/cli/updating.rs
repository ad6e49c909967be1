//! What `generate`, `convert` and `capture` say of the files that they wrote.

use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::model::text::{counted, visible};
use crate::workspace::Update;

/// `document` with the keys `written`, `removed`, `edited` and `in_use`.
pub(super) fn with_update(mut document: Value, update: &Update) -> Value {
    let names = |files: &[PathBuf]| files.iter().map(|file| file.to_string_lossy().into_owned()).collect::<Vec<_>>();
    document["written"] = json!(update.written);
    document["removed"] = json!(update.removed);
    document["edited"] = json!(names(&update.edited));
    document["in_use"] = json!(names(&update.in_use));
    document
}

/// A line for each file that was kept.
pub(super) fn write_kept(out: &mut impl Write, update: &Update) -> io::Result<()> {
    for (files, reason) in [(&update.edited, "was edited by hand"), (&update.in_use, "is stale but still in use")] {
        for file in files {
            writeln!(out, "Kept {}, which {reason}.", visible(file.as_os_str().as_encoded_bytes()))?;
        }
    }
    Ok(())
}

/// `Wrote 3 files and removed 1.`
pub(super) fn tally(update: &Update, is_dry_run: bool) -> String {
    let files = counted(update.written, "file");
    if is_dry_run {
        format!("Would write {files} and remove {}.", update.removed)
    } else {
        format!("Wrote {files} and removed {}.", update.removed)
    }
}
