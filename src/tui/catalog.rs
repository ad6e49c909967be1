//! A workspace made ready for showing: its tree, who uses what, and what is broken. Built off the drawing thread.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use ratatui::style::Style;
use regex::RegexBuilder;
use tokio_util::sync::CancellationToken;

use super::theme::Theme;
use super::widget::{Fuzzy, clipped};
use crate::model::{CorpusName, Grain, Problem};
use crate::workspace::{Corpus, Kind, Source, StepLine, Verdicts, Workspace};

/// A file or a folder. Each kind has a root folder, whose name is empty.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub form: Form,
    /// A folder's ends in `/`.
    pub name: Arc<str>,
    pub depth: usize,
    /// The index after the last node that is below it.
    pub end: usize,
    /// For a folder the files below it, with each corpus as its tests. For a test its steps, and for a suite or a
    /// corpus its tests.
    pub size: usize,
    /// Whether it has a problem, or anything below it has.
    pub is_broken: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Folder,
    File,
    /// The file of a grain with `#@ each:`. Its tests are below it.
    Corpus,
    /// Its label is this many bytes into its name.
    CorpusTest {
        label_start: usize,
    },
}

impl Node {
    pub fn is_folder(&self) -> bool {
        self.form == Form::Folder
    }

    pub fn can_open(&self) -> bool {
        matches!(self.form, Form::Folder | Form::Corpus)
    }

    /// Whether it is a file of the universe, which can be moved or deleted.
    pub fn is_file(&self) -> bool {
        matches!(self.form, Form::File | Form::Corpus)
    }

    /// Whether it is a test or a grain.
    pub fn is_runnable(&self) -> bool {
        !self.is_folder() && self.kind != Kind::Suite
    }

    /// Whether it is exactly one test.
    pub fn is_one_test(&self) -> bool {
        self.is_runnable() && self.form != Form::Corpus
    }

    /// The last part of its name.
    pub fn label(&self) -> &str {
        if let Form::CorpusTest { label_start } = self.form {
            return &self.name[label_start..self.name.len() - 1];
        }
        match (self.depth, self.kind) {
            (0, Kind::Grain) => "Grains",
            (0, Kind::Test) => "Tests",
            (0, Kind::Suite) => "Suites",
            _ => &self.name[self.parent().len()..],
        }
    }

    /// The name of the folder that it is in, or that its grain is in.
    pub fn parent(&self) -> &str {
        let name = CorpusName::without_file(&self.name);
        &name[..name.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1)]
    }

    pub fn style(&self, theme: &Theme) -> Style {
        match self.kind {
            _ if self.depth == 0 => theme.heading,
            _ if self.is_folder() => theme.folder,
            Kind::Grain => theme.grain,
            Kind::Test => theme.test,
            Kind::Suite => theme.suite,
        }
    }
}

pub struct Catalog {
    pub workspace: Arc<Workspace>,
    /// Grains, tests and suites, each in order of name, with every folder before what it holds.
    pub nodes: Vec<Node>,
    pub problems: Vec<Problem>,
    /// The same value for as long as the file is the same. There are none while it has problems.
    pub verdicts: Arc<Verdicts>,
    pub verdict_problems: Vec<Problem>,
    /// How many of `problems`, from the first, are those of the configuration and the universe.
    own_problem_count: usize,
    /// The tests and suites that use each grain and test.
    users: HashMap<usize, Vec<usize>>,
}

impl Catalog {
    pub fn new(workspace: Workspace) -> Self {
        let workspace = Arc::new(workspace);
        let problems = workspace.problems();
        let mut catalog = Self {
            workspace: Arc::clone(&workspace),
            nodes: Vec::new(),
            own_problem_count: problems.len(),
            problems,
            verdicts: Arc::default(),
            verdict_problems: Vec::new(),
            users: HashMap::new(),
        };
        let universe = &workspace.universe;
        let is_sound = |step: &StepLine| {
            let has_its_file = |grain: &Source<Arc<Grain>>| {
                let is_named = CorpusName::parse(&step.grain).is_some();
                workspace.find_corpus_test(&step.grain).is_some() || (grain.value.files.each.is_empty() && !is_named)
            };
            workspace.grain_of(step).is_some_and(|grain| !workspace.is_broken(grain) && has_its_file(grain))
                && (step.password.is_some() || workspace.user(step.user.as_deref()).is_ok())
                && workspace.overlap_of(step).is_ok()
        };
        catalog.add(Kind::Grain, universe.grains.iter().map(|(name, grain)| (name, 1, workspace.is_broken(grain))));
        let tests = universe.tests.iter();
        catalog.add(
            Kind::Test,
            tests.map(|(name, test)| {
                (name, test.value.len(), !test.problems.is_empty() || !test.value.iter().all(is_sound))
            }),
        );
        let suites: Vec<_> =
            universe.suites.iter().map(|(name, suite)| (name, workspace.suite_members(suite))).collect();
        catalog.add(
            Kind::Suite,
            suites.iter().map(|(name, (tests, problems))| (*name, tests.len(), !problems.is_empty())),
        );
        for (name, test) in &universe.tests {
            let grains = test.value.iter().filter_map(|step| Some(workspace.grain_of(step)?.value.name.as_str()));
            catalog.link(Kind::Test, name, grains);
        }
        for (name, (tests, _)) in suites {
            catalog.link(Kind::Suite, name, tests.into_iter());
        }
        catalog
    }

    /// What [`Self::new`] would give for the same workspace, without resolving it again.
    pub fn without_verdicts(&self) -> Self {
        Self {
            workspace: Arc::clone(&self.workspace),
            nodes: self.nodes.clone(),
            problems: self.problems[..self.own_problem_count].to_vec(),
            own_problem_count: self.own_problem_count,
            verdicts: Arc::default(),
            verdict_problems: Vec::new(),
            users: self.users.clone(),
        }
    }

    /// `known` are kept if the file has not changed.
    pub fn read_verdicts(&mut self, known: &Arc<Verdicts>) {
        match self.workspace.verdicts_since(known) {
            Ok(verdicts) => self.verdicts = verdicts,
            Err(trouble) => self.verdict_problems = trouble.0,
        }
        self.problems.extend(self.verdict_problems.iter().cloned());
    }

    fn add<'a>(&mut self, kind: Kind, files: impl Iterator<Item = (&'a String, usize, bool)>) {
        let nodes = &mut self.nodes;
        let node = |name: &str, form, depth, end| Node {
            kind,
            form,
            name: name.into(),
            depth,
            end,
            size: 0,
            is_broken: false,
        };
        let mut open = vec![nodes.len()];
        nodes.push(node("", Form::Folder, 0, nodes.len() + 1));
        for (name, size, is_broken) in files {
            open.retain(|folder| name.starts_with(&*nodes[*folder].name));
            for (slash, _) in name.match_indices('/').skip(open.len() - 1) {
                nodes.push(node(&name[..=slash], Form::Folder, open.len(), 0));
                open.push(nodes.len() - 1);
            }
            let file = Node { size, is_broken, ..node(name, Form::File, open.len(), nodes.len() + 1) };
            let corpus = self.workspace.universe.corpora.get(name).filter(|_| kind == Kind::Grain);
            match corpus {
                Some(corpus) => add_corpus(nodes, file, corpus),
                None => nodes.push(file),
            }
            let end = nodes.len();
            for folder in &open {
                let folder = &mut nodes[*folder];
                folder.end = end;
                folder.size += corpus.map_or(1, |corpus| corpus.files.len());
                folder.is_broken |= is_broken;
            }
        }
    }

    fn link<'a>(&mut self, kind: Kind, name: &str, used: impl Iterator<Item = &'a str>) {
        let Some(user) = self.find(kind, name) else { return };
        for name in used {
            if let Some(used) = self.find_runnable(name) {
                let users = self.users.entry(used).or_default();
                users.extend((users.last() != Some(&user)).then_some(user));
            }
        }
    }

    /// Where the node of this name is, or else where it would be.
    pub fn place(&self, kind: Kind, name: &str) -> Result<usize, usize> {
        // The tests of a corpus come straight after its grain.
        let wanted = (kind, CorpusName::without_file(name), name);
        self.nodes.binary_search_by(|node| (node.kind, CorpusName::without_file(&node.name), &*node.name).cmp(&wanted))
    }

    pub fn find(&self, kind: Kind, name: &str) -> Option<usize> {
        self.place(kind, name).ok()
    }

    pub fn find_runnable(&self, name: &str) -> Option<usize> {
        self.find(if name.ends_with(Kind::Test.extension()) { Kind::Test } else { Kind::Grain }, name)
    }

    /// All the nodes of a kind.
    pub fn range(&self, kind: Kind) -> Range<usize> {
        self.find(kind, "").map_or(0..0, |root| root..self.nodes[root].end)
    }

    /// The file at `index`, or those below the folder there.
    pub fn files(&self, index: usize) -> impl Iterator<Item = &Node> + Clone {
        self.at_and_below(index).iter().filter(|node| node.is_file())
    }

    pub fn at_and_below(&self, index: usize) -> &[Node] {
        &self.nodes[index..self.nodes[index].end]
    }

    /// The tests, and then the suites, that use the grain or test at `index`.
    pub fn users(&self, index: usize) -> &[usize] {
        self.users.get(&index).map_or(&[], Vec::as_slice)
    }

    pub fn tags(&self, node: &Node) -> &[String] {
        let grain = self
            .workspace
            .universe
            .grains
            .get(CorpusName::without_file(&node.name))
            .filter(|_| node.kind == Kind::Grain);
        grain.map_or(&[], |grain| &grain.value.tags)
    }

    /// One harmless line about a file: what a grain sends, or the first comment of a test or a suite.
    pub fn gist(&self, node: &Node) -> String {
        const MOST_LINES: usize = 8;
        /// These would push what the grain sends out of sight.
        const UNSHOWN: [&str; 5] = ["#@ tags", "#@ converted", "#@ captured", "#@ alone", "#@ files"];
        let lines = self.workspace.source(node.kind, &node.name).map_or("", |(_, text)| text).lines().take(MOST_LINES);
        match node.kind {
            _ if matches!(node.form, Form::CorpusTest { .. }) => String::new(),
            Kind::Grain => {
                let shown = lines.filter(|line| !UNSHOWN.iter().any(|start| line.starts_with(start)));
                shown.map(clipped).collect::<Vec<_>>().join(" ↵ ")
            }
            _ => lines.filter_map(|line| line.strip_prefix('#')).take(1).map(|line| clipped(line.trim())).collect(),
        }
    }

    /// The files of these kinds that match every word of `query`, the best first. A word matches a name loosely, or
    /// the text exactly; `#word` matches the start of a tag.
    pub fn search(&self, kinds: &[Kind], query: &str, stale: &CancellationToken) -> Vec<usize> {
        /// For each character: less than a run of them in a name scores, and more than a scattering does.
        const IN_TEXT: u32 = 20;
        let word =
            |word: &str| (Fuzzy::new(word), RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build());
        let (tags, words): (Vec<_>, Vec<_>) = query.split_whitespace().partition(|word| word.starts_with('#'));
        let mut words: Vec<_> = words.into_iter().map(word).collect();
        let mut score = |node: &Node| -> Option<u32> {
            let has_tag = |wanted: &&str| self.tags(node).iter().any(|tag| tag.starts_with(&wanted[1..]));
            tags.iter().all(has_tag).then_some(())?;
            let has_text = node.is_file() && !words.is_empty();
            let text = if has_text { self.workspace.source(node.kind, &node.name)?.1 } else { "" };
            let scores = words.iter_mut().map(|(fuzzy, exact)| {
                let found = exact.as_ref().ok().and_then(|exact| exact.find(text));
                fuzzy.score(&node.name).max(found.map(|found| IN_TEXT * found.len() as u32))
            });
            scores.sum()
        };
        let candidates =
            kinds.iter().flat_map(|kind| self.range(*kind)).filter(|index| !self.nodes[*index].is_folder());
        let scored = candidates.take_while(|index| index % 1024 != 0 || !stale.is_cancelled());
        let mut ranked: Vec<_> =
            scored.filter_map(|index| Some((Reverse(score(&self.nodes[index])?), index))).collect();
        // Of two equal matches the shorter name is the closer. With nothing to match, the order stays.
        ranked.sort_by_key(|(score, index)| (*score, if score.0 > 0 { self.nodes[*index].name.len() } else { 0 }));
        ranked.into_iter().map(|(_, index)| index).collect()
    }
}

fn add_corpus(nodes: &mut Vec<Node>, grain: Node, corpus: &Corpus) {
    let size = corpus.files.len();
    let start = format!("{}[", grain.name);
    let shared_start = format!("{start}{}/", corpus.common_folder().display());
    nodes.push(Node { form: Form::Corpus, size, end: grain.end + size, ..grain.clone() });
    for name in corpus.files.keys() {
        let label_start = if name.starts_with(&shared_start) { shared_start.len() } else { start.len() };
        nodes.push(Node {
            kind: Kind::Grain,
            form: Form::CorpusTest { label_start },
            name: name.as_str().into(),
            depth: grain.depth + 1,
            end: nodes.len() + 1,
            size: 1,
            is_broken: grain.is_broken,
        });
    }
}
