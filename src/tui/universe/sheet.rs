//! All that the preview shows of one node, gathered off the drawing thread. Its text is already harmless.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use crate::compare::Comparer;
use crate::model::text::{counted, visible};
use crate::model::{CorpusName, Outcome, Problem, Result, Verdict};
use crate::report::transcript::{LineKind, TranscriptReader};
use crate::store::{Recent, Store};
use crate::triage::verdict_of;
use crate::tui::catalog::{Catalog, Form, Node};
use crate::tui::shared::Results;
use crate::tui::widget::clipped;
use crate::workspace::{Kind, read_start};

const MOST_NAMES: usize = 30;
const MOST_MEMBERS: usize = 200;
const MOST_FILE_BYTES: u64 = 64 << 10;
const MOST_FILE_LINES: usize = 40;
const MOST_PROBLEMS: usize = 5;
const MOST_RECENT: usize = 4;
const MOST_TRANSCRIPT_LINES: usize = 5000;

pub(super) struct Sheet {
    pub node: Node,
    pub title: String,
    pub problems: Vec<Problem>,
    pub text: Vec<String>,
    /// The start of the corpus file that it tests.
    pub file: Vec<String>,
    /// Each with its label.
    pub facts: Vec<(&'static str, String)>,
    /// What a folder or a suite holds, each with what it sends.
    pub members: Vec<(String, String)>,
    /// The latest first.
    pub recent: Vec<Past>,
    pub transcript_heading: Option<String>,
    pub transcript: Vec<String>,
    /// One for each line of the transcript.
    pub transcript_kinds: Vec<LineKind>,
}

pub(super) struct Past {
    pub outcome: Outcome,
    pub verdict: Option<Verdict>,
    /// The pair and the run.
    pub place: String,
    pub summary: String,
}

impl Sheet {
    pub fn new(catalog: &Catalog, index: usize, results: &Results) -> Self {
        let (node, workspace) = (&catalog.nodes[index], &catalog.workspace);
        let text = workspace.source(node.kind, &node.name).map_or("", |(_, text)| text);
        let mut sheet = Self {
            node: node.clone(),
            title: visible(if node.depth == 0 { node.label() } else { &node.name }),
            problems: Vec::new(),
            text: text.lines().map(clipped).collect(),
            file: Vec::new(),
            facts: Vec::new(),
            members: Vec::new(),
            recent: Vec::new(),
            transcript_heading: None,
            transcript: Vec::new(),
            transcript_kinds: Vec::new(),
        };
        if node.is_folder() {
            sheet.describe_folder(catalog, index);
        } else if let Some(suite) = workspace.universe.suites.get(&*node.name).filter(|_| node.kind == Kind::Suite) {
            let (members, problems) = workspace.suite_members(suite);
            sheet.problems = problems;
            sheet.list_members(
                catalog,
                "",
                members.iter().filter_map(|name| Some(&catalog.nodes[catalog.find_runnable(name)?])),
            );
        } else {
            sheet.describe_test(catalog, index, results);
            sheet.describe_corpus(catalog, index);
        }
        sheet.problems.truncate(MOST_PROBLEMS);
        sheet
    }

    fn describe_folder(&mut self, catalog: &Catalog, index: usize) {
        let folder = &catalog.nodes[index].name;
        self.add_fact(
            "Broken",
            catalog.files(index).filter(|node| node.is_broken).map(|node| &node.name[folder.len()..]),
        );
        let mut tags = BTreeMap::<_, usize>::new();
        catalog.files(index).flat_map(|node| catalog.tags(node)).for_each(|tag| *tags.entry(tag).or_default() += 1);
        self.add_fact("Tags", tags.iter().map(|(tag, count)| format!("#{tag}×{count}")));
        self.list_members(catalog, folder, catalog.files(index));
    }

    fn describe_test(&mut self, catalog: &Catalog, index: usize, results: &Results) {
        if self.node.is_broken {
            self.problems = catalog.workspace.tests_named(&[&self.node.name]).err().map_or(Vec::new(), |it| it.0);
        }
        for (label, kind) in [("Tests", Kind::Test), ("Suites", Kind::Suite)] {
            let users = catalog.users(index).iter().map(|user| &catalog.nodes[*user]);
            self.add_fact(label, users.filter(|user| user.kind == kind).map(|user| &*user.name));
        }
        let recalled = results.existing().and_then(|store| store.map_or(Ok(()), |store| self.recall(&store, catalog)));
        self.problems.extend(recalled.err().into_iter().flat_map(|trouble| trouble.0));
    }

    /// Lists the files of a corpus, or shows the start of one of them.
    fn describe_corpus(&mut self, catalog: &Catalog, index: usize) {
        let workspace = &catalog.workspace;
        if self.node.form == Form::Corpus {
            let tests = &catalog.at_and_below(index)[1..];
            self.facts.push(("Corpus", format!("{}, each a test", counted(tests.len(), "file"))));
            self.members = at_most(MOST_MEMBERS, tests.iter().map(|node| node.label().to_owned()))
                .into_iter()
                .map(|label| (label, String::new()))
                .collect();
        } else if let Some((_, file)) = workspace.find_corpus_test(&self.node.name) {
            match read_start(&workspace.root, file.path(), MOST_FILE_BYTES) {
                Ok(start) => self.file = at_most(MOST_FILE_LINES, start.lines().map(clipped)),
                Err(trouble) => self.problems.extend(trouble.0),
            }
        }
    }

    fn recall(&mut self, store: &Store, catalog: &Catalog) -> Result<()> {
        for (label, items) in super::reach::facts(catalog, store, &self.node.name).unwrap_or_default() {
            self.add_fact(label, items.iter());
        }
        let rules = &catalog.workspace.config.rules;
        for Recent { run, mut result } in store.recent(&self.node.name, MOST_RECENT)? {
            if !result.is_judged_by(rules.fingerprint()) {
                store.reconsider(&mut result, rules);
            }
            let versions: Vec<_> =
                run.plan.versions.iter().skip(result.pair).take(2).map(|it| it.name.as_str()).collect();
            let sides = [&result.samples.old, &result.samples.new].into_iter().zip(&versions);
            let newest = sides.filter_map(|(samples, version)| Some((samples.first()?, version))).next_back();
            if let Some((sample, version)) = newest.filter(|_| self.transcript_heading.is_none()) {
                let transcript = Comparer::transcript(&store.observation(sample)?);
                let lines =
                    transcript.lines_with_terminator().map(|line| clipped(line.strip_suffix(b"\n").unwrap_or(line)));
                self.transcript = at_most(MOST_TRANSCRIPT_LINES, lines);
                let mut reader = TranscriptReader::default();
                self.transcript_kinds = self.transcript.iter().map(|line| reader.read(line.as_bytes())).collect();
                self.transcript_heading = Some(visible(format!("Last transcript, on {version}")));
            }
            let place = visible(format!("{}, run {}", versions.join(" → "), run.id));
            // A grain's own preview need not say which grain differed.
            let grain = CorpusName::without_file(&self.node.name);
            let after_name = |mark| result.summary.split_once(&format!("{grain}{mark} "));
            let summary = after_name(':').or_else(|| after_name(',')).map(|(_, rest)| rest);
            self.recent.push(Past {
                outcome: result.outcome,
                verdict: verdict_of(&result, &catalog.verdicts),
                place,
                summary: clipped(summary.unwrap_or(&result.summary)),
            });
        }
        Ok(())
    }

    fn add_fact(&mut self, label: &'static str, items: impl Iterator<Item = impl AsRef<str>>) {
        let items = at_most(MOST_NAMES, items.map(|item| visible(item.as_ref())));
        self.facts.extend((!items.is_empty()).then(|| (label, items.join("  "))));
    }

    fn list_members<'a>(&mut self, catalog: &Catalog, folder: &str, mut nodes: impl Iterator<Item = &'a Node>) {
        let member = |node: &Node| (visible(&node.name[folder.len()..]), catalog.gist(node));
        self.members = nodes.by_ref().take(MOST_MEMBERS).map(member).collect();
        self.members.extend(and_more(nodes.count()).map(|more| (more, String::new())));
    }
}

fn at_most(most: usize, mut items: impl Iterator<Item = String>) -> Vec<String> {
    let mut kept: Vec<_> = items.by_ref().take(most).collect();
    kept.extend(and_more(items.count()));
    kept
}

fn and_more(count: usize) -> Option<String> {
    (count > 0).then(|| format!("… and {count} more"))
}
