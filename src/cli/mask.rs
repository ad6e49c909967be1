//! `gristmill mask`

use std::io::Write;

use clap::Args;
use serde_json::json;

use super::context::Invocation;
use super::naming::chosen;
use crate::model::Result;
use crate::model::text::{counted, shortened, visible, visible_lines};
use crate::report::{Report, Status};
use crate::store::{RunId, Store};
use crate::triage::{MaskPreview, mask_of};
use crate::workspace::{CONFIG_FILE, Workspace};

/// Makes a mask from a change, and shows all that it would hide in a stored run
#[derive(Args)]
pub(super) struct Mask {
    /// The test that shows the change
    #[arg(required_unless_present_any = ["group", "pattern"])]
    test: Option<String>,
    /// The group whose change it is [default: the test's first]
    #[arg(long, short, value_name = "N")]
    group: Option<usize>,
    /// Try this regex instead
    #[arg(long, value_name = "REGEX", conflicts_with_all = ["test", "group"])]
    pattern: Option<String>,
    /// Add the mask to gristmill.toml
    #[arg(long)]
    save: bool,
    /// The run [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<RunId>,
}

impl Mask {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let (workspace, store) = invocation.stored()?;
        let report = Report::load(&workspace, &store, self.run)?;
        let preview = MaskPreview::new(self.rule(&workspace, &store, &report)?, &workspace, &store, &report.results)?;
        if self.save {
            workspace.edit(|current| preview.edit(current))?;
        }
        let MaskPreview { rule, effect, matches } = &preview;
        let texts = |texts: &std::collections::BTreeSet<_>| texts.iter().map(visible).collect::<Vec<_>>();
        let document = || {
            let matches: Vec<_> = matches.iter().map(|(test, it)| json!({"test": test, "texts": texts(it)})).collect();
            json!({"rule": rule, "hidden": effect.hidden, "matches": matches, "saved": self.save})
        };
        invocation.print(document, |out| {
            writeln!(out, "{}", visible_lines(rule))?;
            let (matched, hidden) = (counted(matches.len(), "test"), effect.hidden.len());
            writeln!(out, "It matches in {matched}, and hides a difference in {hidden} (marked ✗).")?;
            for (test, hidden) in matches {
                let mark = if effect.hidden.contains(test) { "✗" } else { " " };
                writeln!(out, "{mark} {}  {}", visible(test), shortened(&texts(hidden).join(", "), 100))?;
            }
            if self.save {
                writeln!(out, "Added it to {CONFIG_FILE}.")
            } else {
                writeln!(out, "Nothing was saved. `--save` adds it to {CONFIG_FILE}.")
            }
        })?;
        Ok(Status::Clean)
    }

    fn rule(&self, workspace: &Workspace, store: &Store, report: &Report) -> Result<String> {
        if let Some(pattern) = &self.pattern {
            return Ok(format!("[[mask]]\npattern = {}\n", toml_edit::Value::from(pattern)));
        }
        let group = chosen(report, self.group.as_slice(), self.test.as_slice())?.remove(0);
        mask_of(&group, &report.results, store, &workspace.config.rules)
    }
}
