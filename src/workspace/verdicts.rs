//! `verdicts.toml`: one block for each decision. Blocks are named and sorted by a hash, and give each test a line, so
//! that two branches seldom write in the same place.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use itertools::Itertools;
use toml_edit::{Array, DocumentMut, Item, Key, Table, value};

use super::files::with_line_ends_of;
use super::{Edit, Section, TomlReader, Workspace, read_text, set_keeping_comments};
use crate::model::text::composed;
use crate::model::{Context, Decision, Fingerprint, Problem, Result, Trouble, labelled, unlabelled};

pub const VERDICTS_FILE: &str = "verdicts.toml";
const BLOCKS: &str = "verdict";
const TESTS: &str = "tests";
const COMPARER: &str = "comparer";
/// The comparer of release 0.1.0, whose blocks do not name it.
const FIRST_COMPARER: u32 = 1;

/// Changes, by test.
pub type Covered = BTreeMap<String, BTreeSet<Fingerprint>>;

/// A change to the line that one block has for one test.
#[derive(Clone, Debug)]
pub struct Amendment {
    pub block: String,
    pub test: String,
    /// What it covers from now on. With nothing, the line goes.
    pub fingerprints: BTreeSet<Fingerprint>,
}

/// The tester's decisions, as they were on disk when they were read.
#[derive(Clone, Debug, Default)]
pub struct Verdicts {
    /// Each under the name of its block.
    decisions: Vec<(String, Decision)>,
    /// Indices into `decisions` by test, the gravest verdict first.
    by_test: HashMap<String, Vec<usize>>,
    text: Option<String>,
}

impl Workspace {
    /// Reads `verdicts.toml`, which need not exist.
    pub fn verdicts(&self) -> Result<Verdicts> {
        let exists = self.root.join(VERDICTS_FILE).symlink_metadata().is_ok();
        if exists { Verdicts::parse(read_text(&self.root, Path::new(VERDICTS_FILE))?) } else { Ok(Verdicts::default()) }
    }
}

impl Verdicts {
    pub fn parse(text: String) -> Result<Self> {
        let (mut decisions, problems) =
            TomlReader::read(Path::new(VERDICTS_FILE), &text, |top| top.named_tables(BLOCKS, read_decision));
        Trouble::unless_empty(problems.into_iter().map(with_merge_hint).collect())?;
        decisions.sort_by_key(|(_, decision)| decision.verdict);
        let mut by_test: HashMap<_, Vec<_>> = HashMap::new();
        for (index, (_, decision)) in decisions.iter().enumerate() {
            decision.tests.keys().for_each(|test| by_test.entry(test.clone()).or_default().push(index));
        }
        Ok(Self { decisions, by_test, text: Some(text) })
    }

    /// The file as it was read, if there was one.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// Each decision, with the name of its block.
    pub fn all(&self) -> impl Iterator<Item = (&str, &Decision)> {
        self.decisions.iter().map(|(name, decision)| (name.as_str(), decision))
    }

    /// The decisions that name `test`, the gravest first.
    pub fn about(&self, test: &str) -> impl Iterator<Item = &Decision> {
        self.blocks_about(test).map(|(_, decision)| decision)
    }

    /// As [`Self::about`], each with the name of its block.
    pub fn blocks_about(&self, test: &str) -> impl Iterator<Item = (&str, &Decision)> {
        let indices = self.by_test.get(test).into_iter().flatten();
        indices.map(|index| &self.decisions[*index]).map(|(name, decision)| (name.as_str(), decision))
    }

    /// The names by which blocks know tests in one configuration, under the names of those tests.
    pub fn names_in_configurations(&self) -> HashMap<&str, Vec<&str>> {
        let labelled = self.by_test.keys().map(String::as_str).filter(|name| unlabelled(name).1.is_some());
        labelled.into_group_map_by(|name| unlabelled(name).0)
    }

    /// Plans to make `amendments`, and then to add `decisions`.
    pub fn amend(
        &self,
        workspace: &Workspace,
        summary: String,
        amendments: &[Amendment],
        decisions: &[Decision],
    ) -> Result<Edit> {
        let mut edit = Edit::new(summary);
        self.change(workspace, &mut edit, |blocks| {
            for amendment in amendments {
                write_amendment(amendment, blocks);
            }
            for decision in decisions {
                let mut names =
                    (0..).map(|attempt| Fingerprint::of(&(&decision.tests, attempt)).to_string()[..8].to_owned());
                let name = names.find(|name| blocks.get(name).is_none_or(is_emptied)).unwrap_or_default();
                write_decision(decision, blocks.entry(&name).or_insert(Item::Table(Table::new())));
            }
        })?;
        Ok(edit)
    }

    /// Plans to remove the lines that `is_meant` picks, by the name of the block, its decision and the test.
    pub fn remove(
        &self,
        workspace: &Workspace,
        summary: String,
        is_meant: impl Fn(&str, &Decision, &str) -> bool,
    ) -> Result<Edit> {
        let mut amendments = Vec::new();
        for (block, decision) in self.all() {
            for test in decision.tests.keys().filter(|test| is_meant(block, decision, test)) {
                amendments.push(Amendment {
                    block: block.to_owned(),
                    test: test.clone(),
                    fingerprints: BTreeSet::new(),
                });
            }
        }
        self.amend(workspace, summary, &amendments, &[])
    }

    /// Plans to move the verdicts on some tests to their new names, in whichever configuration.
    pub(super) fn follow(&self, workspace: &Workspace, edit: &mut Edit, names: &BTreeMap<&str, &str>) -> Result<()> {
        let renamed = |old: &str| {
            let (test, id) = unlabelled(old);
            names.get(test).map(|new| id.map_or_else(|| (*new).to_owned(), |id| labelled(new, id)))
        };
        if !self.by_test.keys().any(|test| renamed(test).is_some()) {
            return Ok(());
        }
        self.change(workspace, edit, |blocks| {
            for (block, decision) in &self.decisions {
                let Some(tests) = blocks[block][TESTS].as_table_like_mut() else { continue };
                let moves: Vec<_> = decision.tests.keys().filter_map(|old| Some((old, renamed(old)?))).collect();
                if moves.is_empty() {
                    continue;
                }
                for (old, new) in moves {
                    let comments = tests.key(old).map(|key| key.leaf_decor().clone()).unwrap_or_default();
                    // A test of that name, since deleted, may have left a line. Its changes are not this one's.
                    tests.remove(&new);
                    let list = tests.remove(old).unwrap_or_default();
                    tests.entry_format(&Key::new(new).with_leaf_decor(comments)).or_insert(list);
                }
                tests.sort_values();
            }
        })
    }

    fn change(&self, workspace: &Workspace, edit: &mut Edit, change: impl FnOnce(&mut Table)) -> Result<()> {
        let seen = self.text().unwrap_or_default();
        let (preamble, body) = split_preamble(seen);
        let mut document: DocumentMut = composed(body).parse().context(VERDICTS_FILE)?;
        let mut blocks = document.remove(BLOCKS).and_then(|item| item.into_table().ok()).unwrap_or_default();
        change(&mut blocks);
        blocks.retain(|_, block| !is_emptied(block));
        blocks.sort_values();
        // Each block is printed alone, with its own comments, so that its old position no longer counts.
        let printed = |(name, block): (&str, &Item)| {
            // Under a heading of its own, however it was written, since `[verdict]` cannot stand twice.
            let mut block = block.clone().into_table().unwrap_or_default();
            block.set_dotted(false);
            let mut alone = Table::from_iter([(name, Item::Table(block))]);
            alone.set_implicit(true);
            format!("{}\n", DocumentMut::from(Table::from_iter([(BLOCKS, Item::Table(alone))])).to_string().trim())
        };
        let trailing = document.trailing().as_str().unwrap_or_default();
        let comments = |text: &str| Some(format!("{}\n", text.trim())).filter(|_| !text.trim().is_empty());
        let pieces: Vec<_> =
            comments(preamble).into_iter().chain(blocks.iter().map(printed)).chain(comments(trailing)).collect();
        let text = with_line_ends_of(seen, &pieces.join("\n"));
        edit.write(workspace, Path::new(VERDICTS_FILE), self.text(), &text)?;
        Self::parse(text)
            .map(drop)
            .context(&format!("{VERDICTS_FILE} was left as it is, since it would not be readable"))
    }
}

fn write_amendment(amendment: &Amendment, blocks: &mut Table) {
    let block = blocks.get_mut(&amendment.block);
    let Some(tests) = block.and_then(|block| block.get_mut(TESTS)?.as_table_like_mut()) else { return };
    if amendment.fingerprints.is_empty() {
        tests.remove(&amendment.test);
    } else if let Some(line) = tests.get_mut(&amendment.test) {
        set_keeping_comments(line, list_of(&amendment.fingerprints).into());
    }
}

fn list_of(fingerprints: &BTreeSet<Fingerprint>) -> Array {
    fingerprints.iter().map(Fingerprint::to_string).collect()
}

fn is_emptied(block: &Item) -> bool {
    block.get(TESTS).and_then(Item::as_table_like).is_none_or(|tests| tests.is_empty())
}

/// The comments at the top of the file stay there, whichever block comes first.
fn split_preamble(text: &str) -> (&str, &str) {
    let comments = text.split_inclusive('\n').take_while(|line| line.trim().is_empty() || line.starts_with('#'));
    let head = &text[..comments.map(str::len).sum()];
    text.split_at(["\n\n", "\n\r\n"].iter().filter_map(|blank| head.rfind(blank)).max().unwrap_or(head.len()))
}

fn read_decision(block: &mut Section) -> Option<Decision> {
    let verdict = block.require("is").parsed("is", |name: String| name.parse());
    let fingerprints = |test: &str, list: Vec<String>| {
        Ok((composed(test).into_owned(), list.iter().map(|it| it.parse()).collect::<Result<_, Problem>>()?))
    };
    let tests = block.require(TESTS).entries(TESTS, fingerprints).into_iter().collect();
    let (title, note, link) = (block.get("change").unwrap_or_default(), block.get("note"), block.get("link"));
    let absent_in = block.get("absent_in");
    let comparer = block.get(COMPARER).unwrap_or(FIRST_COMPARER);
    Some(Decision { verdict: verdict?, title, note, link, absent_in, comparer, tests })
}

/// A block that is decided again keeps its comments.
fn write_decision(decision: &Decision, block: &mut Item) {
    let Decision { verdict, title, note, link, absent_in, comparer, tests } = decision;
    let Some(block) = block.as_table_like_mut() else { return };
    block.remove(TESTS);
    let (verdict, title) = (Some(verdict.name().to_owned()), Some(title.clone()));
    for (key, text) in [("is", &verdict), ("change", &title), ("note", note), ("link", link), ("absent_in", absent_in)]
    {
        match text {
            Some(text) => set_keeping_comments(block.entry(key).or_insert(value("")), text.into()),
            None => drop(block.remove(key)),
        }
    }
    set_keeping_comments(block.entry(COMPARER).or_insert(value(0)), i64::from(*comparer).into());
    let mut lines: Table = tests.iter().map(|(test, fingerprints)| (test, value(list_of(fingerprints)))).collect();
    lines.set_dotted(true);
    block.insert(TESTS, Item::Table(lines));
}

fn with_merge_hint(problem: Problem) -> Problem {
    let excerpt = problem.location.as_ref().map_or("", |location| &location.excerpt);
    if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| excerpt.starts_with(marker)) {
        problem.hint("a merge left this marker; remove it, and keep the blocks of both sides")
    } else {
        problem
    }
}
