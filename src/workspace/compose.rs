//! Regrouping a suite's grains into tests of another granularity.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::formats::DIRECTIVE;
use super::{Edit, Kind, Stamp, StepLine, SuiteLine, TOGETHER, Workspace, are_together, read_text, says_together};
use crate::model::text::counted;
use crate::model::{Hash, Problem, Result, Trouble, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// The Empire paper's method: every grain once, at random, with the remainder in the last test.
    Random {
        seed: u64,
    },
    InOrder,
    /// In order, and no test mixes folders.
    ByFolder,
}

/// A suite and its tests, not yet saved.
#[derive(Clone, Debug)]
pub struct Composition {
    pub name: String,
    pub tests: Vec<Vec<StepLine>>,
    /// Whether a step of the default user stands in the suite as its grain, with no test around it.
    lists_grains: bool,
    /// By grain, the directives of the tests that it was taken from.
    inherited: HashMap<String, BTreeSet<String>>,
}

impl Workspace {
    /// By test, the directives that keep a new test made of its steps out of the same conflicts: its own, and one for
    /// whatever contaminates it, since that names the test and not the steps.
    pub fn inherited_directives(&self) -> HashMap<&str, BTreeSet<String>> {
        let mut inherited: HashMap<_, BTreeSet<_>> = HashMap::new();
        for (name, test) in &self.universe.tests {
            for line in test.text.lines().filter(|line| line.starts_with(DIRECTIVE)) {
                inherited.entry(name.as_str()).or_default().insert(line.to_owned());
            }
        }
        for resource in self.resources().0 {
            for (name, _) in resource.sharers.iter().filter_map(|name| self.universe.tests.get_key_value(name)) {
                let lines = resource.owners.iter().map(|owner| format!("{DIRECTIVE}contaminates: {owner}"));
                inherited.entry(name).or_default().extend(lines);
            }
        }
        inherited
    }
}

impl Composition {
    /// Regroups the steps of the suite, test or glob `from`.
    pub fn new(
        workspace: &Workspace,
        name: &str,
        from: &str,
        granularity: NonZeroUsize,
        grouping: Grouping,
    ) -> Result<Self> {
        let names = workspace.test_names(from)?;
        workspace.tests_named(&names)?;
        let tests = names.iter().map(|name| workspace.step_lines(name));
        let mut composition = Self::of_tests(name, tests, granularity, grouping)?;
        let directives = workspace.inherited_directives();
        for (test, lines) in names.iter().filter_map(|name| directives.get_key_value(name)) {
            for step in workspace.step_lines(test) {
                let conflicts = lines.iter().filter(|line| !says_together(line));
                composition.inherited.entry(step.grain).or_default().extend(conflicts.cloned());
            }
        }
        Ok(composition)
    }

    /// A test whose clients are open together stays whole and comes last, since its steps wait for each other.
    pub fn of_tests(
        name: &str,
        tests: impl Iterator<Item = Vec<StepLine>>,
        granularity: NonZeroUsize,
        grouping: Grouping,
    ) -> Result<Self> {
        let (whole, others): (Vec<_>, Vec<_>) = tests.partition(|steps| are_together(steps));
        let mut composition = Self::of_steps(name, others.into_iter().flatten().collect(), granularity, grouping)?;
        composition.tests.extend(whole);
        Ok(composition)
    }

    fn of_steps(name: &str, mut steps: Vec<StepLine>, granularity: NonZeroUsize, grouping: Grouping) -> Result<Self> {
        let name = Kind::Suite.checked_name(name)?;
        if granularity.get().min(steps.len()) > limits::GRAINS_IN_TEST {
            return Err(Problem::new(format!("a test may have at most {} grains", limits::GRAINS_IN_TEST)).into());
        }
        let mut pools: BTreeMap<String, Vec<StepLine>> = BTreeMap::new();
        if let Grouping::Random { seed } = grouping {
            // Ordering by a hash, unlike a library's shuffle, gives the same suite in every release.
            let mut position = 0_u64;
            steps.sort_by_cached_key(|step| {
                position += 1;
                Hash::of_value(&(seed, position, &step.grain))
            });
        }
        for step in steps {
            let folder =
                step.grain.rsplit_once('/').filter(|_| grouping == Grouping::ByFolder).map(|(folder, _)| folder);
            pools.entry(folder.unwrap_or_default().to_owned()).or_default().push(step);
        }
        let tests = pools.values().flat_map(|pool| pool.chunks(granularity.get())).map(<[_]>::to_vec).collect();
        Ok(Self { name, tests, lists_grains: false, inherited: HashMap::new() })
    }

    /// Splits the suite, test or glob `from` back into grains. Only a step of another user, or one that inherits a
    /// directive, needs a test.
    pub fn split(workspace: &Workspace, name: &str, from: &str) -> Result<Self> {
        let mut split = Self::new(workspace, name, from, NonZeroUsize::MIN, Grouping::InOrder)?;
        let default_user = workspace.user(None).ok().map(|user| user.name);
        let mut seen = HashSet::new();
        split.tests.retain_mut(|steps| {
            if are_together(steps) {
                return true;
            }
            let step = &mut steps[0];
            step.user.take_if(|user| Some(&*user) == default_user.as_ref() && step.password.is_none());
            seen.insert(step.to_string())
        });
        Ok(Self { lists_grains: true, ..split })
    }

    /// Saves a suite that lists `tests`, unless that would replace one that a person wrote.
    pub fn save_list(workspace: &Workspace, name: &str, tests: &[&str]) -> Result<()> {
        let file = suite_file(workspace, &Kind::Suite.checked_name(name)?);
        let lines: String = tests.iter().map(|test| format!("{}\n", SuiteLine::text_for(test))).collect();
        let plan = |workspace: &Workspace| {
            if Stamp::Composed.would_lose_work(&workspace.root, &file) {
                return Err(written_by_hand(&file).into());
            }
            let mut edit = Edit::new(format!("Saved the suite {name}"));
            let seen = read_text(&workspace.root, &file).ok();
            edit.write(workspace, &file, seen.as_deref(), &Stamp::Composed.on(&lines))?;
            Ok(edit)
        };
        workspace.edit(plan).map(drop)
    }

    /// What saving would do to each file: its new text, or `None` to remove what an earlier composition left.
    /// Fails if that would replace anything that a person wrote.
    pub fn files(&self, workspace: &Workspace) -> Result<Vec<(PathBuf, Option<String>)>> {
        let paths = &workspace.config.paths;
        let width = self.tests.len().to_string().len().max(3);
        let mut files = BTreeMap::new();
        let folder = format!("{}/", self.name);
        // A test that was copied or renamed is the tester's, though it still bears the stamp.
        let is_numbered = |rest: &str| Kind::Test.stem(rest).bytes().all(|byte| byte.is_ascii_digit());
        for (name, test) in &workspace.universe.tests {
            if name.strip_prefix(&folder).is_some_and(is_numbered) && Stamp::Composed.is_intact(&test.text) {
                files.insert(test.file.clone(), None);
            }
        }
        let mut suite = String::new();
        for (steps, number) in self.tests.iter().zip(1..) {
            let inherited = steps.iter().filter_map(|step| self.inherited.get(&step.grain)).flatten();
            let mut directives: BTreeSet<_> = inherited.map(String::as_str).collect();
            if are_together(steps) {
                directives.insert(TOGETHER);
            }
            if self.lists_grains && steps[0].user.is_none() && directives.is_empty() {
                suite.push_str(&format!("{}\n", SuiteLine::text_for(&steps[0].grain)));
                continue;
            }
            let name = format!("{folder}{number:0width$}.ts");
            suite.push_str(&format!("{}\n", SuiteLine::text_for(&name)));
            let text: String = directives
                .iter()
                .map(|line| format!("{line}\n"))
                .chain(steps.iter().map(|step| format!("{step}\n")))
                .collect();
            files.insert(paths.universe.join(name), Some(Stamp::Composed.on(&text)));
        }
        files.insert(suite_file(workspace, &self.name), Some(Stamp::Composed.on(&suite)));
        let edited = files.keys().filter(|file| Stamp::Composed.would_lose_work(&workspace.root, file));
        Trouble::unless_empty(edited.map(|file| written_by_hand(file)).collect())?;
        Ok(files.into_iter().collect())
    }

    /// Saving, as an edit that can be undone.
    pub fn edit(&self, workspace: &Workspace) -> Result<Edit> {
        let mut edit = Edit::new(format!("Saved the suite {}, of {}", self.name, counted(self.tests.len(), "test")));
        for (file, text) in self.files(workspace)? {
            let seen = read_text(&workspace.root, &file).ok();
            match text {
                Some(text) => edit.write(workspace, &file, seen.as_deref(), &text)?,
                None if seen.is_some_and(|text| Stamp::Composed.is_intact(&text)) => edit.discard(workspace, &file)?,
                None => {}
            }
        }
        Ok(edit)
    }
}

fn suite_file(workspace: &Workspace, name: &str) -> PathBuf {
    let existing = workspace.universe.suites.get(name).map(|suite| suite.file.clone());
    existing.unwrap_or_else(|| workspace.file_for(Kind::Suite, name))
}

fn written_by_hand(file: &std::path::Path) -> Problem {
    Problem::new(format!("{} was written or edited by hand", file.display())).hint("choose another name, or delete it")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn regrouped(granularity: usize, grouping: Grouping) -> Vec<Vec<StepLine>> {
        let steps = (0..1985).map(|n| StepLine { grain: format!("{}/{n}.gr", n % 3), ..StepLine::default() }).collect();
        Composition::of_steps("s", steps, NonZeroUsize::new(granularity).unwrap(), grouping).unwrap().tests
    }

    #[test]
    fn the_papers_grains_give_the_papers_counts() {
        for (granularity, count) in [(4, 497), (16, 125), (64, 32)] {
            let tests = regrouped(granularity, Grouping::Random { seed: 1 });
            assert_eq!((tests.len(), tests[count - 1].len()), (count, 1));
            let grains: HashSet<_> = tests.iter().flatten().map(|step| &step.grain).collect();
            assert_eq!(grains.len(), 1985);
        }
    }

    #[test]
    fn the_seed_decides_the_order() {
        assert_eq!(regrouped(4, Grouping::Random { seed: 1 }), regrouped(4, Grouping::Random { seed: 1 }));
        assert_ne!(regrouped(4, Grouping::Random { seed: 1 }), regrouped(4, Grouping::Random { seed: 2 }));
    }

    #[test]
    fn by_folder_never_mixes_folders() {
        for test in regrouped(64, Grouping::ByFolder) {
            assert!(test.iter().all(|step| step.grain[..2] == test[0].grain[..2]));
        }
    }
}
