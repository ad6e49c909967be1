//! The files that the specs call for.

use std::collections::HashSet;

use super::drafts::steps_text;
use super::{Drafts, GENERATED, all_drafts};
use crate::model::text::counted;
use crate::model::{Result, Trouble};
use crate::workspace::{Kind, SuiteLine, Update, WantedFiles, Workspace, WrittenBy};

/// What generating would do. Planning it writes nothing.
#[derive(Clone, Debug)]
pub struct Generation {
    pub update: Update,
    /// Each spec that has a command, with its number of tests.
    pub specs: Vec<(String, usize)>,
}

impl Generation {
    pub fn plan(workspace: &Workspace) -> Result<Self> {
        Trouble::unless_empty([&workspace.config_problems[..], &workspace.universe.problems].concat())?;
        let all = all_drafts(workspace)?;
        let mut wanted = WantedFiles::new(WrittenBy::Generate, GENERATED);
        let mut specs = Vec::new();
        let mut whole_suite = String::new();
        for Drafts { spec, frames } in &all {
            let mut suite = String::new();
            let mut listed = HashSet::new();
            for draft in frames.iter().filter(|draft| listed.insert(draft.name())) {
                wanted.add(workspace, Kind::Grain, &draft.grain, draft.text.clone());
                if let Some((name, steps)) = &draft.test {
                    wanted.add(workspace, Kind::Test, name, steps_text(steps));
                }
                suite.push_str(&format!("{}\n", SuiteLine::text_for(draft.name())));
            }
            specs.push((spec.name.clone(), listed.len()));
            whole_suite.push_str(&suite);
            wanted.add(workspace, Kind::Suite, &format!("{GENERATED}/{}", spec.name), suite);
        }
        if !all.is_empty() {
            wanted.add(workspace, Kind::Suite, GENERATED, whole_suite);
        }
        let tests = specs.iter().map(|(_, tests)| tests).sum();
        let summary = format!("Generated {} from {}", counted(tests, "test"), counted(specs.len(), "spec"));
        Ok(Self { update: wanted.plan(workspace, summary)?, specs })
    }
}
