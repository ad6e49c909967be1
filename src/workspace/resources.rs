//! What sandboxes cannot keep apart: the directives `#@ resource` and `#@ contaminates` of grains and tests.

use std::collections::BTreeMap;

use super::Workspace;
use super::formats::{DIRECTIVE, Declaration};
use crate::model::{Location, Problem};

/// Something outside the sandboxes, and the grains and tests that depend on it, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resource {
    /// Each needs it to itself.
    pub owners: Vec<String>,
    /// These may run beside each other, but not beside an owner.
    pub sharers: Vec<String>,
}

impl Workspace {
    /// The named resources, and one for each `contaminates`: the contaminator owns it, and its victims share it.
    pub fn resources(&self) -> (Vec<Resource>, Vec<Problem>) {
        let grains = self.universe.grains.iter().map(|(name, source)| (name, &source.file, &source.text));
        let tests = self.universe.tests.iter().map(|(name, source)| (name, &source.file, &source.text));
        let (mut named, mut unnamed, mut problems) = (BTreeMap::<_, Resource>::new(), Vec::new(), Vec::new());
        for (owner, file, text) in grains.chain(tests) {
            for (line, number) in text.lines().zip(1..) {
                match line.strip_prefix(DIRECTIVE).map(Declaration::parse) {
                    Some(Ok(Declaration::Resources(names))) => {
                        for name in names {
                            named.entry(name).or_default().owners.push(owner.clone());
                        }
                    }
                    Some(Ok(Declaration::Contaminates(entry))) => match self.entry_members(entry) {
                        Ok(victims) => unnamed.push(Resource {
                            owners: vec![owner.clone()],
                            sharers: victims.into_iter().map(str::to_owned).collect(),
                        }),
                        Err(problem) => problems.push(problem.at(Location::of_line(file, number, line))),
                    },
                    // Another directive, or one that was reported when its file was read.
                    Some(Err(_)) | None => {}
                }
            }
        }
        (named.into_values().chain(unnamed).collect(), problems)
    }
}
