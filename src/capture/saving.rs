//! The grains, their files and the suite that a capture calls for.

use std::collections::BTreeSet;
use std::path::Path;

use super::replay::Reproduced;
use crate::model::text::counted;
use crate::model::{GrainFiles, Result};
use crate::workspace::{Kind, Stamp, SuiteLine, Update, WantedFiles, Workspace, WrittenBy, file_directives};

#[derive(Debug)]
pub(super) struct CapturedFiles {
    /// Of the suite, and of the folder of its grains.
    name: String,
    wanted: WantedFiles,
    grains: BTreeSet<String>,
}

impl CapturedFiles {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), wanted: WantedFiles::new(WrittenBy::Capture, name), grains: BTreeSet::new() }
    }

    /// Gives the grain's whole name.
    pub fn add(&mut self, workspace: &Workspace, name: &str, reproduced: Reproduced) -> Result<String> {
        let Reproduced { draft, timeout } = reproduced;
        let mut text = String::new();
        if let Some(timeout) = timeout {
            text.push_str(&format!("#@ timeout: {}\n", humantime::format_duration(timeout)));
        }
        if let Some(folder) = draft.copies_name() {
            let folders = vec![self.wanted.copies_folder().join(&folder).to_string_lossy().into_owned()];
            text.push_str(&file_directives(&GrainFiles { folders, ..GrainFiles::default() }));
            for (place, copy) in draft.copies {
                self.wanted.add_copy(&Path::new(&folder).join(place), copy)?;
            }
        }
        text.push_str(&draft.script);
        let name = Kind::Grain.full_name(&format!("{}/{name}", self.name));
        self.wanted.add(workspace, Kind::Grain, &name, text);
        self.grains.insert(name.clone());
        Ok(name)
    }

    /// A grain of an earlier capture stays in the suite if it was edited, or if this capture `may_be_partial`.
    pub fn plan(mut self, workspace: &Workspace, may_be_partial: bool) -> Result<Update> {
        let summary = format!("Captured {} as `{}`", counted(self.grains.len(), "grain"), self.name);
        let earlier =
            workspace.universe.grains.iter().filter(|(name, _)| Path::new(name).parent() == Some(self.name.as_ref()));
        for (name, grain) in earlier {
            let is_captured = grain.text.starts_with("#@ captured:") && Stamp::is_for(&grain.text, name) == Some(true);
            if is_captured && (may_be_partial || !Stamp::CapturedGrain.is_intact(&grain.text)) {
                self.wanted.spare(name);
                self.grains.insert(name.clone());
            }
        }
        if !self.grains.is_empty() {
            let lines = self.grains.iter().map(|name| format!("{}\n", SuiteLine::text_for(name))).collect();
            self.wanted.add(workspace, Kind::Suite, &self.name, lines);
        }
        self.wanted.plan(workspace, summary)
    }
}
