//! Random one-line mutants of the demo's subject, and whether Gristmill sees what a plain comparison of bytes sees.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use gristmill::compare::Contents;
use gristmill::model::{Observation, Outcome};
use gristmill::store::Store;
use regex::Regex;

use crate::project::Project;

const MUTANTS: usize = 200;
/// The tag that is mutated, which has neither the planted crash nor the planted hang.
pub const BASE: &str = "v5";

/// What to look for in a line, and what to put in its place.
pub const MUTATIONS: [(&str, &str); 21] = [
    (" < ", " <= "),
    (" <= ", " < "),
    (" > ", " >= "),
    (" >= ", " > "),
    (" == ", " != "),
    (" != ", " == "),
    (r" \+ ", " - "),
    (" - ", " + "),
    (r" \+= ", " -= "),
    (" -= ", " += "),
    (" && ", " || "),
    (r"\b([1-9]\d*)\b", "1${1}"),
    (r#"("[^"%]*[a-z]) ([a-z])"#, "${1}  ${2}"),
    (r#"\.\\n""#, r#"\n""#),
    (r"^(#define \w+ )(\d+)$", "${1}(${2} - 1)"),
    (r#"(["{] ?"?[a-z]+)([a-z]")"#, "${1}x${2}"),
    (r"^(    (?:int|int32_t) )(\w+), (\w+)", "${1}${3}, ${2}"),
    (r"^    (?:int|u?int32_t) ([\w, ]+;)", "    char ${1}"),
    (r"^((?:static )?World \w+);", "${1} = {.calendar.turn = 2};"),
    (r"^((?:static )?\w+ \w+\[\w+)\];", "${1} + 1];"),
    (r"^(enum \{ )(\w+), (\w+),", "${1}${3}, ${2},"),
];

/// What a mutated line is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    Function,
    Macro,
    /// A variable or an enumeration that stands on one line.
    Global,
    Field,
    Table,
}

impl Site {
    /// `heading` is the last line that was not indented.
    fn of(line: &str, heading: &str) -> Self {
        match heading {
            _ if line.starts_with("#define") => Self::Macro,
            _ if line == heading && line.ends_with(';') => Self::Global,
            _ if heading.contains("struct") && heading.ends_with('{') && !heading.contains('=') => Self::Field,
            _ if heading.ends_with("= {") => Self::Table,
            _ => Self::Function,
        }
    }
}

/// A copy of the demo, in whose repository mutants of [`BASE`] are committed one after another.
pub struct Mutator {
    pub project: Project,
    random: fastrand::Rng,
    /// Each site, file, line number, and that line after one mutation.
    choices: Vec<(Site, String, usize, String)>,
}

impl Mutator {
    pub fn new(seed: u64) -> Self {
        let mut mutator =
            Self { project: Project::demo(), random: fastrand::Rng::with_seed(seed), choices: Vec::new() };
        mutator.git(&["checkout", "--quiet", "--detach", BASE]);
        let mutations = MUTATIONS.map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), replacement));
        for file in mutator.git(&["ls-files", "*.c", "*.h"]).lines() {
            let (text, mut heading) = (mutator.project.read(&format!("repo/{file}")), "");
            for (number, line) in text.lines().enumerate() {
                heading = if line.starts_with(' ') || line.is_empty() { heading } else { line };
                let site = Site::of(line, heading);
                let is_code = !["/*", "*", "//", "#include"].iter().any(|start| line.trim_start().starts_with(start));
                let mutated = mutations.iter().map(|(pattern, replacement)| pattern.replace(line, *replacement));
                let changed = mutated.filter(|mutated| is_code && mutated != line);
                mutator.choices.extend(changed.map(|mutated| (site, file.to_owned(), number, mutated.into_owned())));
            }
        }
        mutator
    }

    pub fn git(&self, words: &[&str]) -> String {
        let identity = ["-c", "user.name=Mutator", "-c", "user.email=mutator@example.invalid"];
        let output =
            Command::new("git").arg("-C").arg(self.project.path("repo")).args(identity).args(words).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Commits a mutant that has not been made before, which may not build. Gives its commit and what changed.
    pub fn next_mutant(&mut self) -> (String, String) {
        let choice = self.random.usize(..self.choices.len());
        self.commit(choice)
    }

    /// As [`Self::next_mutant`], if `site` has any left.
    pub fn next_mutant_at(&mut self, site: Site) -> Option<(String, String)> {
        let choices: Vec<_> = (0..self.choices.len()).filter(|index| self.choices[*index].0 == site).collect();
        self.random.choice(choices).map(|choice| self.commit(choice))
    }

    fn commit(&mut self, choice: usize) -> (String, String) {
        let (_, file, number, mutated) = self.choices.swap_remove(choice);
        self.git(&["checkout", "--quiet", "--detach", BASE]);
        let path = self.project.path("repo").join(&file);
        let mut lines: Vec<_> = fs::read_to_string(&path).unwrap().lines().map(str::to_owned).collect();
        lines[number].clone_from(&mutated);
        fs::write(&path, lines.join("\n") + "\n").unwrap();
        self.git(&["commit", "--quiet", "--all", "--message", "Mutate"]);
        (self.git(&["rev-parse", "HEAD"]), format!("{file}:{}: {}", number + 1, mutated.trim()))
    }
}

/// The pieces of an observation, as plain bytes: the output of each input, the ending, and each data file.
fn pieces(observation: &Observation, store: &Store) -> Vec<(String, Vec<u8>)> {
    let start = store.start_state(&observation.start).unwrap();
    let exchanges = observation.grains.iter().flat_map(|grain| &grain.exchanges).chain(&observation.farewell);
    let output = ("output".to_owned(), bstr::concat(exchanges.flat_map(|it| it.raw_outputs())));
    let files = start
        .tree_after(&observation.changes)
        .into_iter()
        .map(|(path, entry)| (path.to_string(), format!("{entry:?}").into_bytes()));
    [output, ("ending".to_owned(), observation.ending.to_string().into_bytes())].into_iter().chain(files).collect()
}

/// For each test of the latest run: its outcome, and the pieces whose bytes differ between its first two sessions.
fn plain_changes(root: &Path) -> Vec<(Outcome, BTreeSet<String>, String)> {
    let store = Store::open(&root.join(".gristmill")).unwrap();
    let results = store.stored_results(store.run(None).unwrap().id).unwrap();
    let start_differs = results.iter().any(|result| result.is_finding() && result.outcome == Outcome::Differs);
    let tests = results.into_iter().filter(|result| !result.is_finding()).filter_map(|result| {
        let samples = store.samples(&result.samples).unwrap()?;
        let [old, new] = [&samples.old[0], &samples.new[0]].map(|it| BTreeSet::from_iter(pieces(it, &store)));
        let touched = |piece: &String| {
            [&samples.old[0], &samples.new[0]].iter().any(|it| it.changes.contains_key(piece.as_bytes()))
        };
        // A file that the test left alone is reported once, for the pair.
        let is_tests_own =
            |piece: &String| !start_differs || touched(piece) || ["output", "ending"].contains(&piece.as_str());
        let changed = old.symmetric_difference(&new).map(|(piece, _)| piece.clone()).filter(is_tests_own).collect();
        Some((result.outcome, changed, result.name))
    });
    tests.collect()
}

pub fn no_false_same() {
    let mut mutator = Mutator::new(1);
    // A view stands in place of a file's bytes, and so would rightly excuse a mutant that only changes their layout.
    let settings = mutator.project.read("gristmill.toml");
    let (before, view) = settings.split_once("[[view]]").unwrap();
    let after = view.find("\n[").map_or("", |next| &view[next..]);
    mutator.project.write("gristmill.toml", format!("{before}{after}"));
    // What differs between sessions of the base, a second apart, is not steady.
    mutator.project.configure(&format!(
        "\n[[version]]\nname = 'later'\ngit = '{BASE}'\nprepare = ['sleep 1', '{{version}}/bin/outpost-init {{data}}']"
    ));
    let mut unsteady = BTreeSet::new();
    for _ in 0..8 {
        mutator.project.gristmill(&["run", "all", "--versions", &format!("{BASE},{BASE}"), "--fresh"]);
        std::thread::sleep(std::time::Duration::from_secs(1));
        mutator.project.gristmill(&["run", "all", "--versions", &format!("{BASE},later")]);
        let changes = plain_changes(mutator.project.root()).into_iter();
        unsteady
            .extend(changes.flat_map(|(_, pieces, test)| pieces.into_iter().map(move |piece| (test.clone(), piece))));
    }

    let (mut built, mut visible, mut changed_tests, mut missed) = (0, 0, 0, 0);
    while built < MUTANTS {
        let (commit, mutation) = mutator.next_mutant();
        let output = mutator.project.gristmill(&["run", "all", "--versions", &format!("{BASE},{commit}")]);
        let changes = plain_changes(mutator.project.root());
        if changes.is_empty() {
            // It does not build, or cannot be prepared, which is an `error` for every test.
            assert_eq!(output.code, 2);
            continue;
        }
        let is_steady = |test: &String, piece: &String| !unsteady.contains(&(test.clone(), piece.clone()));
        let changed: Vec<_> =
            changes.iter().filter(|(_, pieces, test)| pieces.iter().any(|it| is_steady(test, it))).collect();
        // A mutant that cannot start or log in gives `error`, which also fails the run.
        for (outcome, pieces, test) in
            changed.iter().filter(|(outcome, ..)| !matches!(outcome, Outcome::Differs | Outcome::Error))
        {
            println!("  MISSED {test} is {outcome}, but {pieces:?} changed under {mutation}");
            missed += 1;
        }
        (built, visible, changed_tests) =
            (built + 1, visible + usize::from(!changed.is_empty()), changed_tests + changed.len());
    }
    println!(
        "{built} mutants; {visible} change steady bytes, in {changed_tests} tests in all; Gristmill missed {missed}"
    );
}
