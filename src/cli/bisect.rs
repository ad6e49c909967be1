//! `gristmill bisect`

use std::io::{self, Write};

use clap::Args;
use serde_json::{Value, json};

use super::context::{Invocation, Out, tell};
use super::search::{Search, Spinner, mention_others};
use crate::model::Result;
use crate::model::text::{one_line, visible, visible_lines};
use crate::report::text::{BOLD, DIM};
use crate::report::{Status, json, render_trouble};
use crate::triage::{Bisected, Commit, Culprit, Target, bisect};

/// Finds the first commit that shows a test's difference, and shows its message and patch
#[derive(Args)]
pub(super) struct Bisect {
    /// Tests that differ, as `NAME @ID` in a configuration; several share their builds
    #[arg(value_name = "TEST", required_unless_present = "group")]
    tests: Vec<String>,
    #[command(flatten)]
    search: Search,
    /// Leave out the patch
    #[arg(long)]
    no_patch: bool,
}

impl Bisect {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        let (engine, pair, targets) = self.search.prepare(invocation, &self.tests)?;
        let spinner = Spinner::new();
        let answers = bisect(&engine, &pair, &targets, &|progress| spinner.show(progress)).await?;
        drop(spinner);
        if let [Err(trouble)] = answers.as_slice() {
            return Err(trouble.clone());
        }
        let all = || targets.iter().zip(&answers);
        let document = || match <[Value; 1]>::try_from(all().map(|it| self.described(it)).collect::<Vec<_>>()) {
            Ok([only]) => only,
            Err(several) => json!({"bisections": several}),
        };
        let found = || all().filter_map(|(target, answer)| Some((target, answer.as_ref().ok()?)));
        invocation.print(document, |out| found().try_for_each(|(target, answer)| self.write(out, target, answer)))?;
        found()
            .filter(|(it, _)| it.patterns.is_empty())
            .for_each(|(it, answer)| mention_others(&it.test.name, &answer.others));
        answers.iter().filter_map(|answer| answer.as_ref().err()).for_each(|trouble| tell(&render_trouble(trouble)));
        let is_exact =
            |answer: &Result<Bisected>| matches!(answer, Ok(Bisected { culprit: Culprit::Commit { .. }, .. }));
        Ok(if answers.iter().all(is_exact) { Status::Clean } else { Status::Trouble })
    }

    fn described(&self, (target, answer): (&Target, &Result<Bisected>)) -> Value {
        let mut document = json!({"commit": null, "test": target.test.name});
        let Bisected { change, culprit, skipped, tried, .. } = match answer {
            Ok(answer) => answer,
            Err(trouble) => {
                document["problems"] = json::problems(&trouble.0);
                return document;
            }
        };
        let skip = |(commit, reason): &(Commit, String)| json!({"commit": commit.hash, "message": commit.message, "reason": reason});
        (document["change"], document["tried"]) = (json!(change), json!(tried));
        document["skipped"] = skipped.iter().map(skip).collect();
        match culprit {
            Culprit::Range(commits) => document["range"] = commits.iter().map(|it| it.hash.as_str()).collect(),
            Culprit::Commit { commit: Commit { hash, author, date, message }, patch } => {
                for (key, text) in [("commit", hash), ("author", author), ("date", date), ("message", message)] {
                    document[key] = json!(text);
                }
                document["patch"] = json!((!self.no_patch).then_some(patch));
            }
        }
        document
    }

    fn write(&self, out: &mut Out, target: &Target, answer: &Bisected) -> io::Result<()> {
        writeln!(out, "{BOLD}{}{BOLD:#}  {DIM}{}{DIM:#}", answer.change, visible(&target.test.name))?;
        for (commit, reason) in &answer.skipped {
            writeln!(out, "skipped {}  {DIM}{}{DIM:#}", commit.line(), one_line(reason))?;
        }
        match &answer.culprit {
            Culprit::Range(commits) => {
                writeln!(out, "The first commit is one of these {}. Only the last could be tried.", commits.len())?;
                commits.iter().try_for_each(|commit| writeln!(out, "  {}", commit.line()))?;
            }
            Culprit::Commit { commit: Commit { hash, author, date, message }, patch } => {
                writeln!(out, "first shows in commit {BOLD}{hash}{BOLD:#}\n{}, {date}\n", visible(author))?;
                message
                    .lines()
                    .try_for_each(|line| writeln!(out, "{}", format!("    {}", visible(line)).trim_end()))?;
                if !self.no_patch {
                    writeln!(out, "\n{}", visible_lines(patch.replace('\t', "    ")))?;
                }
            }
        }
        writeln!(out)
    }
}
