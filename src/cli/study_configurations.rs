//! `gristmill study --configurations`

use std::path::Path;
use std::sync::Arc;

use clap::Args;
use serde_json::json;

use super::context::{Invocation, tell};
use super::study::{columns, write_rows};
use crate::model::text::visible;
use crate::model::{Context, Result};
use crate::report::Status;
use crate::run::{Engine, Options, Request};
use crate::store::Store;
use crate::study::configurations::compare;

#[derive(Args)]
pub(super) struct OfConfigurations {
    /// Instead, compare the default, random and pairwise configurations, and six orders of them, on this suite
    #[arg(long, value_name = "SUITE", group = "subject")]
    pub configurations: Option<String>,
    /// Oldest first [default: all that are listed]
    #[arg(long, value_name = "A,B[,C…]", value_delimiter = ',', requires = "configurations")]
    versions: Vec<String>,
    /// Another seed gives other samples
    #[arg(long, value_name = "S", default_value_t = 0, requires = "configurations")]
    seed: u64,
}

impl OfConfigurations {
    pub async fn execute(&self, invocation: &Invocation, suite: &str, out: Option<&Path>) -> Result<Status> {
        let workspace = invocation.workspace()?;
        let listed: Vec<_> = workspace.config.versions.iter().map(|version| version.name.clone()).collect();
        let request = Request::new(&workspace, suite, if self.versions.is_empty() { &listed } else { &self.versions })?;
        let store = Arc::new(Store::open(&workspace.state_folder())?);
        let engine = Arc::new(Engine::new(workspace, store, Options::default())?);
        out.iter().try_for_each(|folder| std::fs::create_dir_all(folder).cannot("make", folder))?;
        let study = compare(&engine, &request, self.seed, |pair| tell(&format!("studying {}", visible(pair)))).await?;
        invocation.print(|| json!(study), |out| write_rows(out, &study.sheet(columns())))?;
        if let Some(folder) = out {
            let files =
                [("configurations.json", format!("{:#}\n", json!(study))), ("configurations.svg", study.svg()?)];
            files
                .iter()
                .try_for_each(|(name, text)| std::fs::write(folder.join(name), text).cannot("write in", folder))?;
        }
        Ok(Status::Clean)
    }
}
