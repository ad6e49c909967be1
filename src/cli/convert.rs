//! `gristmill convert`

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::context::{Invocation, tell};
use super::updating::{tally, with_update, write_kept};
use crate::convert::{Conversion, Converted, Format, Request};
use crate::model::text::{counted, visible};
use crate::model::{Result, Trouble};
use crate::report::{Status, json, render_trouble};

/// More would push the summary off the screen. The JSON has them all.
const MOST_SHOWN: usize = 50;

/// Makes grains, tests and a suite from tests in another tool's format; keeps any that were edited
#[derive(Args)]
pub(super) struct Convert {
    /// Files, or folders that hold them
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    /// Their format [default: by each file's ending]
    #[arg(long, value_name = "FORMAT", value_enum, ignore_case = true)]
    from: Option<Format>,
    /// The suite, and the folder of its tests [default: converted]
    #[arg(long)]
    name: Option<String>,
    /// What `skipif` and `onlyif` call the subject [default: by the client's name]
    #[arg(long, value_name = "NAME")]
    database: Option<String>,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Convert {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let Self { paths, from, name, database, dry_run } = self;
        let lock = if dry_run { None } else { Some(invocation.lock_for_editing()?) };
        let workspace = invocation.workspace()?;
        let request = Request { base: invocation.folder.clone().unwrap_or_default(), paths, from, name, database };
        let conversion = Conversion::plan(&workspace, &request)?;
        if let Some(lock) = lock {
            lock.apply(&conversion.update.edit, &workspace)?;
        }
        if !conversion.failures.is_empty() {
            tell(&render_trouble(&Trouble(conversion.failures.iter().take(MOST_SHOWN).cloned().collect())));
        }
        invocation.print(|| document(&conversion), |out| describe(out, &conversion, dry_run))?;
        Ok(if conversion.failures.is_empty() { Status::Clean } else { Status::Trouble })
    }
}

fn document(conversion: &Conversion) -> Value {
    let source = |source: &Converted| {
        json!({"file": source.file.to_string_lossy(), "format": source.format.name(),
            "test": source.test, "carried": source.carried, "left_out": source.left_out, "skipped": source.skipped})
    };
    let document = json!({
        "suite": conversion.suite,
        "tests": conversion.tests_in_suite,
        "carried": conversion.carried(),
        "left_out": conversion.left_out(),
        "skipped": conversion.skipped(),
        "sources": conversion.converted.iter().map(source).collect::<Vec<_>>(),
        "warnings": json::problems(&conversion.warnings),
        "problems": json::problems(&conversion.failures),
    });
    with_update(document, &conversion.update)
}

fn describe(out: &mut impl Write, conversion: &Conversion, is_dry_run: bool) -> io::Result<()> {
    for warning in conversion.warnings.iter().take(MOST_SHOWN) {
        writeln!(out, "warning: {}", visible(warning.to_string()))?;
    }
    if conversion.warnings.len() > MOST_SHOWN {
        writeln!(out, "… and {} more, which `--format json` lists.", conversion.warnings.len() - MOST_SHOWN)?;
    }
    write_kept(out, &conversion.update)?;
    for line in conversion.summary() {
        writeln!(out, "{line}")?;
    }
    if !conversion.failures.is_empty() {
        writeln!(out, "Other files are not converted: {}.", counted(conversion.failures.len(), "error"))?;
    }
    let suite = visible(&conversion.suite);
    let tests = counted(conversion.tests_in_suite, "test");
    writeln!(out, "{} The suite `{suite}` holds {tests}.", tally(&conversion.update, is_dry_run))?;
    if !is_dry_run && conversion.tests_in_suite > 0 {
        writeln!(out, "Next: gristmill run {}", shlex::try_quote(&suite).unwrap_or_default())?;
    }
    Ok(())
}
