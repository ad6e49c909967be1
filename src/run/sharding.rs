//! Narrowing a run to one shard of its suite.

use super::Request;
use crate::model::{CorpusFile, Hash, Shard, Shards, Step, Test};
use crate::workspace::Workspace;

impl Request {
    /// Keeps only the tests of `shard`. Choose configurations first, so that every shard gets the same.
    pub fn in_shard(self, shard: Shard, workspace: &Workspace) -> Self {
        let names: Vec<_> = self.tests.iter().map(|test| test.name.as_str()).collect();
        let positions = shard.positions(&names);
        let tests = positions.iter().map(|position| self.tests[*position].clone()).collect();
        let shards = Shards::only(shard, self.whole_key(workspace), positions);
        Self { tests, shards: Some(shards), ..self }
    }

    /// The keys of versions and tests would not do: they cover paths and passwords, and this one is exported.
    fn whole_key(&self, workspace: &Workspace) -> Hash {
        // A file that cannot be read makes its test an error.
        let file_key = |file: &CorpusFile| Some(Hash::of(&std::fs::read(workspace.root.join(file.path())).ok()?));
        let step_key = |step: &Step| {
            Hash::of_value(&(&*step.grain, &step.user.name, step.file.as_deref().map(file_key), step.overlap))
        };
        let test_key = |test: &Test| Hash::of_value(&(&test.name, test.steps.iter().map(step_key).collect::<Vec<_>>()));
        let tests: Vec<_> = self.tests.iter().map(test_key).collect();
        let working_trees: Vec<_> = self.subjects.iter().map(|subject| subject.located.working_tree_hash()).collect();
        Hash::of_value(&(tests, working_trees, workspace.config.rules.fingerprint()))
    }
}
