//! From names to runnable tests, with every problem on the way.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};

use super::formats::{StepLine, SuiteLine, parse_grain, parse_suite, parse_test};
use super::{Corpus, Kind, Source, Workspace};
use crate::model::text::composed;
use crate::model::{CorpusFile, CorpusName, Grain, Location, Problem, Result, Step, Test, Trouble, User};

/// The built-in suite: every grain, alone.
const ALL: &str = "all";
/// Finding the nearest name reads every name, so a file full of wrong ones gets only this many reports.
const MOST_PROBLEMS: usize = 50;

impl Workspace {
    /// The names of the suites, the built-in one first.
    pub fn suite_names(&self) -> Vec<&str> {
        let written = self.universe.suites.keys().map(String::as_str).filter(|name| *name != ALL);
        [ALL].into_iter().chain(written).collect()
    }

    /// The tests of a suite, or those that a name or a glob stands for. There is at least one.
    pub fn tests(&self, selector: &str) -> Result<Vec<Test>> {
        self.tests_named(&self.test_names(selector)?)
    }

    /// The one test or grain of this name.
    pub fn test(&self, name: &str) -> Result<Test> {
        let (_, name) = self.find_test(name).ok_or_else(|| self.unknown("test", name, &[]))?;
        let mut resolver = Resolver::new(self);
        let mut names = self.with_corpora_opened([name]);
        let test = resolver.test(if names.len() == 1 { names.remove(0) } else { name });
        Trouble::unless_empty(resolver.problems).map(|()| test)
    }

    /// `names`, with the tests of its corpus in place of each grain that has one. An empty corpus keeps its grain's
    /// name, so that its problem is reported.
    pub fn with_corpora_opened<'a>(&'a self, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let mut opened = Vec::new();
        for name in names {
            match self.universe.corpora.get(name).filter(|corpus| !corpus.files.is_empty()) {
                Some(corpus) => opened.extend(corpus.files.keys().map(String::as_str)),
                None => opened.push(name),
            }
        }
        opened
    }

    /// The tests and grains with exactly these names. A grain with a corpus stands for all its tests.
    pub fn tests_named(&self, names: &[impl AsRef<str>]) -> Result<Vec<Test>> {
        let mut resolver = Resolver::new(self);
        let names = self.with_corpora_opened(names.iter().map(AsRef::as_ref));
        let tests = names.into_iter().map(|name| resolver.test(name)).collect();
        Trouble::unless_empty(resolver.problems).map(|()| tests)
    }

    /// A test that is not in any file.
    pub fn test_of_steps(&self, name: &str, steps: &[StepLine]) -> Result<Test> {
        let mut resolver = Resolver::new(self);
        let steps = steps.iter().filter_map(|step| resolver.step(step, None)).collect();
        Trouble::unless_empty(resolver.problems).map(|()| Test { name: name.to_owned(), steps })
    }

    /// The steps of a test or a grain, as they would be written in a test.
    pub fn step_lines(&self, name: &str) -> Vec<StepLine> {
        match self.universe.tests.get(name) {
            Some(test) => test.value.clone(),
            None => vec![StepLine { grain: name.to_owned(), ..StepLine::default() }],
        }
    }

    /// The grain that a step names.
    pub fn grain_of(&self, step: &StepLine) -> Option<&Source<Arc<Grain>>> {
        self.find_grain(CorpusName::without_file(&step.grain))
    }

    fn find_grain(&self, name: &str) -> Option<&Source<Arc<Grain>>> {
        let grains = &self.universe.grains;
        let name = &*composed(name);
        grains.get(name).or_else(|| {
            let name = self.below(&self.config.paths.grains, name);
            grains.get(name).or_else(|| grains.get(&format!("{name}.gr")))
        })
    }

    /// The corpus of the grain that `name` starts with.
    fn corpus_of(&self, name: CorpusName) -> Option<(&str, &Corpus)> {
        let (grain, corpus) = self.universe.corpora.get_key_value(&self.find_grain(name.grain)?.value.name)?;
        Some((grain, corpus))
    }

    /// The test of a corpus that `name` means, and its file.
    pub fn find_corpus_test(&self, name: &str) -> Option<(&str, &Arc<CorpusFile>)> {
        let name = composed(name);
        let name = CorpusName::parse(&name)?;
        let (grain, corpus) = self.corpus_of(name)?;
        let (name, file) = corpus.files.get_key_value(&CorpusName { grain, ..name }.to_string())?;
        Some((name, file))
    }

    /// The user of this name, or the default one.
    pub fn user(&self, name: Option<&str>) -> Result<User, Problem> {
        let users = &self.config.users;
        let declared = match name {
            Some(name) => users.iter().find(|user| user.name == name),
            None => users.iter().find(|user| user.is_default).or(users.first()),
        };
        let Some(declared) = declared else {
            return match name {
                Some(name) if !users.is_empty() => {
                    Err(Problem::unknown("user", name, users.iter().map(|user| user.name.as_str())))
                }
                _ => Ok(User { name: name.unwrap_or_default().to_owned(), password: String::new() }),
            };
        };
        declared.with_password()
    }

    /// Everything that is wrong with any file of the workspace.
    pub fn problems(&self) -> Vec<Problem> {
        let mut resolver = Resolver::new(self);
        resolver.report(self.config_problems.iter().chain(&self.universe.problems).cloned());
        for grain in self.universe.grains.values() {
            resolver.check_grain(grain);
            if let Err(problem) = resolver.user(&StepLine::default()) {
                resolver.report([problem]);
            }
        }
        for name in self.universe.tests.keys() {
            resolver.test(name);
        }
        resolver.report(self.resources().1);
        for suite in self.universe.suites.values() {
            resolver.report(self.suite_members(suite).1);
        }
        resolver.problems
    }

    /// What would be wrong with `file` if it held `text`.
    pub fn problems_in(&self, kind: Kind, file: &Path, text: &str) -> Vec<Problem> {
        match kind {
            Kind::Grain => {
                let (grain, problems) = parse_grain("", file, text);
                let grain = Source { file: file.to_owned(), text: text.to_owned(), value: Arc::new(grain), problems };
                let mut problems = self.problems_of_grain(&grain);
                problems.extend(Corpus::find(&self.root, &self.config.paths, &grain).problems);
                problems
            }
            Kind::Test => {
                let (steps, problems) = parse_test(file, text);
                let mut resolver = Resolver { problems, ..Resolver::new(self) };
                for step in &steps {
                    resolver.step(step, Some(file));
                }
                resolver.problems
            }
            Kind::Suite => {
                let (value, problems) = parse_suite(file, text);
                self.suite_members(&Source { file: file.to_owned(), text: String::new(), value, problems }).1
            }
        }
    }

    /// The names of the tests that `selector` stands for, each once.
    pub fn test_names(&self, selector: &str) -> Result<Vec<&str>> {
        Trouble::unless_empty(self.universe.problems.clone())?;
        let names = match self.find_suite(selector) {
            Some((_, suite)) => {
                let (names, mut problems) = self.suite_members(suite);
                if !problems.is_empty() {
                    problems.extend(self.tests_named(&names).err().into_iter().flat_map(|trouble| trouble.0));
                    return Err(Trouble(problems));
                }
                names
            }
            None if selector == ALL => {
                let grains = self.universe.grains.keys().map(String::as_str).collect();
                self.with_corpora_opened(self.without_lone_steps(grains))
            }
            None => {
                let matched = self.matching(selector, "suite or test", &self.suite_names())?;
                self.with_corpora_opened(self.tests_to_run(selector, matched))
            }
        };
        if names.is_empty() {
            let hint = format!("grains are files named *.gr in {}", self.config.paths.grains.display());
            return Err(Problem::new(format!("the suite `{selector}` holds no test")).hint(hint).into());
        }
        Ok(names)
    }

    /// The suite that `name` means, with or without its extension or its folder in the workspace.
    pub fn find_suite(&self, name: &str) -> Option<(&str, &Source<Vec<SuiteLine>>)> {
        let name = Kind::Suite.full_name(self.below(&self.config.paths.suites, &composed(name)));
        self.universe.suites.get_key_value(&name).map(|(name, suite)| (name.as_str(), suite))
    }

    /// The tests that a suite's lines name, and what is wrong with its lines.
    pub fn suite_members(&self, suite: &Source<Vec<SuiteLine>>) -> (Vec<&str>, Vec<Problem>) {
        let (mut names, mut seen, mut problems) = (Vec::new(), HashSet::new(), suite.problems.clone());
        for SuiteLine { line, entry } in &suite.value {
            match self.entry_members(entry) {
                Ok(matched) => {
                    let tests = self.with_corpora_opened(self.tests_to_run(entry, matched));
                    names.extend(tests.into_iter().filter(|name| seen.insert(*name)));
                }
                Err(problem) => problems.push(problem.at(Location::of_line(&suite.file, *line, entry))),
            }
            if problems.len() >= MOST_PROBLEMS {
                break;
            }
        }
        (names, problems)
    }

    /// The tests and grains that one line of a suite stands for. A grain with a corpus is one of them.
    pub fn entry_members(&self, entry: &str) -> Result<Vec<&str>, Problem> {
        self.matching(entry, "test", &[])
    }

    /// The test or grain that `name` means, with or without its extension or its folder in the workspace.
    pub fn find_test(&self, name: &str) -> Option<(Kind, &str)> {
        let (universe, paths) = (&self.universe, &self.config.paths);
        let test = |name: &str| Some((Kind::Test, universe.tests.get_key_value(name)?.0.as_str()));
        let grain = |name: &str| Some((Kind::Grain, universe.grains.get_key_value(name)?.0.as_str()));
        let name = &*composed(name);
        let of_corpus = || Some((Kind::Grain, self.find_corpus_test(name)?.0));
        let exact = test(name).or_else(|| grain(name)).or_else(of_corpus);
        exact.or_else(|| {
            let (as_test, as_grain) = (self.below(&paths.universe, name), self.below(&paths.grains, name));
            let by_path = test(as_test).or_else(|| grain(as_grain));
            by_path.or_else(|| test(&format!("{as_test}.ts"))).or_else(|| grain(&format!("{as_grain}.gr")))
        })
    }

    /// `name` without `folder` before it, which may be given from the workspace or from the universe.
    fn below<'a>(&self, folder: &Path, name: &'a str) -> &'a str {
        let from_universe = folder.strip_prefix(&self.config.paths.universe).unwrap_or(folder);
        let within = |folder: &Path| Path::new(name).strip_prefix(&*composed(&folder.to_string_lossy())).ok();
        let rest = [folder, from_universe].into_iter().find_map(within);
        rest.and_then(Path::to_str).unwrap_or(name)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.universe.grains.keys().chain(self.universe.tests.keys()).map(String::as_str)
    }

    fn unknown(&self, kind: &str, name: &str, also: &[&str]) -> Problem {
        Problem::unknown(kind, name, also.iter().copied().chain(self.names()))
    }

    /// The tests that a name, a folder or a glob matches.
    fn matching(&self, entry: &str, kind: &str, also: &[&str]) -> Result<Vec<&str>, Problem> {
        if let Some((_, name)) = self.find_test(entry) {
            return Ok(vec![name]);
        }
        let entry = &*composed(entry);
        if let Some(name) = CorpusName::parse(entry)
            && let Some((_, corpus)) = self.corpus_of(name)
        {
            return matching_in_corpus(corpus, name);
        }
        let paths = &self.config.paths;
        let is_glob = is_glob(entry);
        let matching = |pattern: &str| -> Result<Vec<&str>, Problem> {
            let matcher = matcher_for(pattern)?;
            Ok(self.names().filter(|name| matcher.is_match(name)).collect())
        };
        let mut matched = matching(entry)?;
        for (folder, extension) in [(&paths.grains, ".gr"), (&paths.universe, ".ts")] {
            if matched.is_empty() && self.below(folder, entry) != entry {
                matched = matching(self.below(folder, entry))?;
                matched.retain(|name| name.ends_with(extension));
            }
        }
        match (matched.is_empty(), is_glob) {
            (false, _) => Ok(matched),
            (true, true) => {
                Err(Problem { cause: format!("`{entry}` matches no test"), ..self.unknown(kind, entry, &[]) })
            }
            (true, false) => Err(self.unknown(kind, entry, also)),
        }
    }
}

fn is_glob(entry: &str) -> bool {
    entry.contains(['*', '?', '[', '{'])
}

/// For a glob, or for all that is in a folder.
fn matcher_for(entry: &str) -> Result<GlobMatcher, Problem> {
    let pattern = if is_glob(entry) { entry.to_owned() } else { format!("{}/**", entry.trim_end_matches('/')) };
    // As in .gitignore, a glob with no folder in it matches at any depth.
    let glob = GlobBuilder::new(&pattern).literal_separator(pattern.contains('/')).build();
    let glob = glob.map_err(|error| Problem::new(format!("bad glob `{entry}`: {}", error.kind())))?;
    Ok(glob.compile_matcher())
}

/// The tests whose files the folder or the glob between the brackets of `entry` matches.
fn matching_in_corpus<'a>(corpus: &'a Corpus, entry: CorpusName) -> Result<Vec<&'a str>, Problem> {
    let matcher = matcher_for(entry.file)?;
    let is_match = |name: &&str| CorpusName::parse(name).is_some_and(|name| matcher.is_match(name.file));
    let matched: Vec<_> = corpus.files.keys().map(String::as_str).filter(is_match).collect();
    if matched.is_empty() { Err(not_in_corpus(corpus, entry)) } else { Ok(matched) }
}

fn not_in_corpus(corpus: &Corpus, name: CorpusName) -> Problem {
    let files = corpus.files.keys().filter_map(|name| Some(CorpusName::parse(name)?.file));
    let cause = format!("the corpus of {} has no file `{}`", name.grain, name.file);
    Problem { cause, ..Problem::unknown("file", name.file, files) }
}

/// Builds tests, sharing their users, and collects each problem once.
struct Resolver<'a> {
    workspace: &'a Workspace,
    users: HashMap<(Option<String>, Option<String>), Arc<User>>,
    checked_grains: HashSet<&'a str>,
    problems: Vec<Problem>,
}

impl<'a> Resolver<'a> {
    fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, users: HashMap::new(), checked_grains: HashSet::new(), problems: Vec::new() }
    }

    fn report(&mut self, problems: impl IntoIterator<Item = Problem>) {
        for problem in problems {
            if self.problems.len() < MOST_PROBLEMS && !self.problems.contains(&problem) {
                self.problems.push(problem);
            }
        }
    }

    fn test(&mut self, name: &str) -> Test {
        let source = self.workspace.universe.tests.get(name);
        self.report(source.iter().flat_map(|source| source.problems.iter().cloned()));
        let file = source.map(|source| source.file.as_path());
        let steps = self.workspace.step_lines(name).iter().filter_map(|step| self.step(step, file)).collect();
        Test { name: name.to_owned(), steps }
    }

    fn step(&mut self, step: &StepLine, file: Option<&Path>) -> Option<Step> {
        if self.problems.len() >= MOST_PROBLEMS {
            return None;
        }
        let placed = |problem: Problem| match (file, &problem.location) {
            (Some(file), None) => {
                let without_password = StepLine { password: None, ..step.clone() };
                problem.at(Location::of_line(file, step.line, &without_password.to_string()))
            }
            _ => problem,
        };
        let grains = &self.workspace.universe.grains;
        let source = self.workspace.grain_of(step);
        match source {
            Some(source) => self.check_grain(source),
            None => self.report([placed(Problem::unknown("grain", &step.grain, grains.keys().map(String::as_str)))]),
        }
        let user = self.user(step).map_err(|problem| self.report([placed(problem)])).ok()?;
        let grain = Arc::clone(&source?.value);
        let file = self.file_of(step, &grain).map_err(|problem| self.report([placed(problem)])).ok()?;
        let overlap = self.workspace.overlap_of(step).map_err(|problem| self.report([placed(problem)])).ok()?;
        Some(Step { grain, user, file, overlap })
    }

    fn check_grain(&mut self, grain: &'a Source<Arc<Grain>>) {
        let name = grain.value.name.as_str();
        if self.checked_grains.insert(name) {
            self.report(self.workspace.problems_of_grain(grain));
            self.report(self.workspace.universe.corpora.get(name).iter().flat_map(|it| it.problems.iter().cloned()));
        }
    }

    /// The file that a step names in brackets, as it must if its grain has a corpus.
    fn file_of(&self, step: &StepLine, grain: &Grain) -> Result<Option<Arc<CorpusFile>>, Problem> {
        if let Some((_, file)) = self.workspace.find_corpus_test(&step.grain) {
            return Ok(Some(Arc::clone(file)));
        }
        let corpus = self.workspace.universe.corpora.get(&grain.name);
        let first_test = corpus.and_then(|corpus| corpus.files.keys().next());
        match (CorpusName::parse(&step.grain), corpus, first_test) {
            (Some(_), None, _) => Err(Problem::new(format!("{} has no `#@ each:`, and so no files", grain.name))),
            (Some(name), Some(corpus), _) => Err(not_in_corpus(corpus, name)),
            (None, _, Some(first)) => Err(Problem::new(format!("{} is a test for each of its files", grain.name))
                .hint(format!("name one, such as `{first}`"))),
            // An empty corpus has been reported.
            (None, _, None) => Ok(None),
        }
    }

    fn user(&mut self, step: &StepLine) -> Result<Arc<User>, Problem> {
        let key = (step.user.clone(), step.password.clone());
        if let Some(user) = self.users.get(&key) {
            return Ok(Arc::clone(user));
        }
        let user = Arc::new(match key.clone() {
            (Some(name), Some(password)) => User { name, password },
            _ => self.workspace.user(step.user.as_deref())?,
        });
        self.users.insert(key, Arc::clone(&user));
        Ok(user)
    }
}
