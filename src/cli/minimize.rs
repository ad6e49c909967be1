//! `gristmill minimize`

use std::io::Write;

use clap::Args;
use serde_json::json;

use super::context::Invocation;
use super::coverage::Collected;
use super::spread::Spread;
use crate::coverage::Level;
use crate::model::Result;
use crate::model::text::{counted, visible};
use crate::report::Status;
use crate::workspace::Composition;

/// Writes a smallest suite that has the same coverage as another
#[derive(Args)]
pub(super) struct Minimize {
    /// The name of the new suite
    name: String,
    /// The suite, test or glob that has the tests
    #[arg(long, value_name = "SUITE", default_value = "all")]
    from: String,
    /// The version whose coverage counts [default: the last but one that is listed]
    #[arg(long, value_name = "A")]
    versions: Option<String>,
    /// What must stay covered
    #[arg(long, value_enum, default_value_t)]
    level: Level,
    #[command(flatten)]
    spread: Spread,
}

impl Minimize {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        let Collected { engine, request, covered } =
            Collected::new(invocation, &self.from, self.versions.as_slice(), self.spread.options()).await?;
        let (kept, is_smallest) = covered.minimize(&request.tests, self.level);
        let names: Vec<_> = kept.iter().map(|index| request.tests[*index].name.as_str()).collect();
        Composition::save_list(&engine.workspace, &self.name, &names)?;
        invocation.print(
            || json!({"suite": self.name, "tests": names, "from": request.tests.len(), "proved_smallest": is_smallest}),
            |out| {
                let proof = if is_smallest {
                    "No fewer will do."
                } else {
                    "The search ran out before it proved that no fewer will do."
                };
                let all = counted(request.tests.len(), "test");
                writeln!(
                    out,
                    "Wrote the suite {}: {} of {all}, with the same coverage. {proof}",
                    visible(&self.name),
                    names.len()
                )
            },
        )?;
        Ok(Status::Clean)
    }
}
