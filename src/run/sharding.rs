//! Narrowing a run to one shard of its suite.

use super::Request;
use crate::model::{Hash, Rules, Shard, Shards, Test};

impl Request {
    /// Keeps only the tests of `shard`. Choose configurations first, so that every shard gets the same.
    pub fn in_shard(self, shard: Shard, rules: &Rules) -> Self {
        let names: Vec<_> = self.tests.iter().map(|test| test.name.as_str()).collect();
        let positions = shard.positions(&names);
        let tests = positions.iter().map(|position| self.tests[*position].clone()).collect();
        let shards = Shards::only(shard, self.whole_key(rules), positions);
        Self { tests, shards: Some(shards), ..self }
    }

    /// The keys of versions and tests would not do: they cover paths and passwords, and this one is exported.
    fn whole_key(&self, rules: &Rules) -> Hash {
        let test_key = |test: &Test| {
            let steps: Vec<_> = test.steps.iter().map(|step| (&step.grain.inputs, &step.user.name)).collect();
            Hash::of_value(&(&test.name, steps))
        };
        let tests: Vec<_> = self.tests.iter().map(test_key).collect();
        let working_trees: Vec<_> = self.subjects.iter().map(|subject| subject.located.working_tree_hash()).collect();
        Hash::of_value(&(tests, working_trees, rules.fingerprint()))
    }
}
