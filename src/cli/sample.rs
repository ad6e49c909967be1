//! `gristmill sample`

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::RangedU64ValueParser;
use serde_json::json;

use super::context::{Invocation, tell};
use crate::model::text::{counted, visible, visible_lines};
use crate::model::{Problem, Result, limits};
use crate::report::{Status, json};
use crate::spec::covering::{self, Covering, Effort, Sampling};
use crate::spec::model::Model;
use crate::triage::sample_apart;

/// Prints a covering array: few rows that hold every combination of the values of any T options
#[derive(Args)]
pub(super) struct Sample {
    /// A model in PICT's syntax, or a TSL spec
    model: PathBuf,
    /// How many options are combined in every way
    #[arg(long, value_name = "T", default_value_t = 2, value_parser = strength())]
    strength: usize,
    /// How long to search for fewer rows, on all cores, unless a lower bound is met
    #[arg(long, value_name = "S", default_value = "4", value_parser = seconds)]
    seconds: Duration,
    /// Search for this many steps on one core instead, which always gives the same rows
    #[arg(long, value_name = "N", conflicts_with = "seconds")]
    steps: Option<u64>,
    /// Another seed gives other rows
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Rows, whole or partial, that must be in the sample: tab-separated under a header row
    #[arg(long, value_name = "FILE")]
    require: Option<PathBuf>,
    /// Print as many random rows instead, as a control
    #[arg(long, conflicts_with = "require")]
    random: bool,
}

fn strength() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=limits::STRENGTH as u64)
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=1e7).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds, from 0 to 10000000")
}

pub(super) fn warn_of_unreachable(model: &Model) -> Vec<Problem> {
    let warnings = model.unreachable_values();
    for warning in &warnings {
        tell(&format!("warning: {}", visible_lines(warning.to_string())));
    }
    warnings
}

impl Sample {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        let model = Model::parse(&self.model, &invocation.read_leniently(&self.model)?)?;
        let combinations = covering::count_combinations(&model, self.strength)?;
        let required =
            self.require.as_ref().map(|file| model.read_rows(file, &invocation.read_leniently(file)?)).transpose()?;
        let effort = self.steps.map_or(Effort::Time(self.seconds), Effort::Steps);
        let sampling =
            Sampling { strength: self.strength, seed: self.seed, effort, required: required.unwrap_or_default() };
        let warnings = warn_of_unreachable(&model);

        let copy = model.clone();
        let Covering { mut rows, lower_bound } = sample_apart(move || covering::cover(&copy, &sampling)).await?;
        if self.random {
            rows = covering::random(&model, rows.len(), self.seed);
        }
        let table = model.table(&rows);
        let document = || {
            json!({
                "options": table[0], "rows": table[1..], "strength": self.strength, "random": self.random,
                "combinations": combinations, "lower_bound": lower_bound, "warnings": json::problems(&warnings),
            })
        };
        invocation.print(document, |out| {
            table
                .iter()
                .try_for_each(|fields| writeln!(out, "{}", fields.iter().map(visible).collect::<Vec<_>>().join("\t")))
        })?;
        let (count, strength) = (counted(rows.len(), "row"), self.strength.min(model.factors.len()));
        tell(&match rows.len() {
            _ if self.random => format!("{count}, at random"),
            found if found <= lower_bound => format!("{count}, verified at strength {strength}; no array has fewer"),
            _ => format!("{count}, verified at strength {strength}; the lower bound is {lower_bound}"),
        });
        Ok(Status::Clean)
    }
}
