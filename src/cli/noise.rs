//! `gristmill noise`

use std::io::Write;

use clap::Args;
use serde_json::json;

use super::context::Invocation;
use crate::model::text::{counted, visible, visible_lines};
use crate::model::{Problem, Result};
use crate::report::text::BOLD;
use crate::report::{self, Status};
use crate::store::RunId;
use crate::triage::{Proposal, proposals};
use crate::workspace::Edit;

/// Proposes rules that would hide a run's noise, with the evidence, and adopts those that you name
#[derive(Args)]
pub(super) struct Noise {
    /// The run [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<RunId>,
    /// Add the proposals with these numbers to gristmill.toml; with no number, all that change no `differs`
    #[arg(long, value_name = "N[,N…]", value_delimiter = ',', num_args = 0..=1)]
    adopt: Option<Vec<usize>>,
}

impl Noise {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let (workspace, store) = invocation.stored()?;
        let results = store.results(store.run(self.run)?.id, &workspace.config.rules)?;
        let proposals = proposals(&workspace, &store, &results)?;
        let adopted: Vec<usize> = match self.adopt {
            None => Vec::new(),
            Some(numbers) if numbers.is_empty() => {
                (1..=proposals.len()).filter(|it| proposals[it - 1].effect.hidden.is_empty()).collect()
            }
            Some(numbers) => numbers,
        };
        let missing =
            |number| Problem::new(format!("there is no proposal {number}")).hint("`gristmill noise` lists them");
        let rule = |number: &usize| {
            proposals.get(number.wrapping_sub(1)).map(|it| it.rule.as_str()).ok_or_else(|| missing(*number))
        };
        let rules = adopted.iter().map(rule).collect::<Result<Vec<_>, _>>()?;
        if !rules.is_empty() {
            workspace.edit(|current| Edit::adopt_rules(current, &rules.join("\n")))?;
        }
        let numbered = || proposals.iter().zip(1..);
        let describe = |(proposal, number): (&Proposal, usize)| {
            let Proposal { rule, test, evidence, effect } = proposal;
            json!({
                "number": number, "rule": rule, "test": test, "evidence": report::json::section(evidence),
                "affected": effect.affected, "hidden": effect.hidden, "adopted": adopted.contains(&number),
            })
        };
        invocation.print(
            || json!({"proposals": numbered().map(describe).collect::<Vec<_>>()}),
            |out| {
                for (Proposal { rule, test, evidence, effect }, number) in numbered() {
                    let state = if adopted.contains(&number) { "Adopted" } else { "Proposal" };
                    writeln!(
                        out,
                        "{BOLD}{state} {number}{BOLD:#}, from {}; it affects {}",
                        visible(test),
                        counted(effect.affected.len(), "test")
                    )?;
                    for hidden in &effect.hidden {
                        writeln!(out, "It would hide a difference in {}.", visible(hidden))?;
                    }
                    report::text::section(out, evidence, "noise in ")?;
                    writeln!(out, "{}", visible_lines(rule))?;
                }
                match (proposals.len(), adopted.len()) {
                    (0, _) => writeln!(out, "There is no rule to propose for this run."),
                    (_, 0) => writeln!(
                        out,
                        "Nothing was adopted. `gristmill noise --adopt N` adds a proposal to gristmill.toml."
                    ),
                    (_, count) => writeln!(out, "Added {} to gristmill.toml.", counted(count, "rule")),
                }
            },
        )?;
        Ok(Status::Clean)
    }
}
