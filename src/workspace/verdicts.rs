//! `verdicts.toml`: one block for each decision, and for each custom group. Blocks are named and sorted by a hash, and
//! give each test a line, so that two branches seldom write in the same place.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;
use toml_edit::{Array, DocumentMut, Item, Key, Table, TableLike, value};

use super::files::with_line_ends_of;
use super::{Edit, Section, TomlReader, Workspace, custom_groups, read_text, set_keeping_comments};
use crate::model::text::composed;
use crate::model::{
    ChangesByTest, Context, CustomGroup, Decision, Fingerprint, Problem, Result, Trouble, labelled, unlabelled,
};

pub const VERDICTS_FILE: &str = "verdicts.toml";
const BLOCKS: &str = "verdict";
const GROUP_BLOCKS: &str = "group";
const TESTS: &str = "tests";
const COMPARER: &str = "comparer";
/// The comparer of release 0.1.0, whose blocks do not name it.
const FIRST_COMPARER: u32 = 1;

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
    /// By the names of their blocks.
    custom_groups: BTreeMap<String, CustomGroup>,
    text: Option<String>,
}

/// The file's blocks while they are changed, by their names.
struct Blocks {
    verdicts: Table,
    groups: Table,
}

impl Workspace {
    /// Reads `verdicts.toml`, which need not exist.
    pub fn verdicts(&self) -> Result<Verdicts> {
        self.verdicts_text()?.map_or_else(|| Ok(Verdicts::default()), Verdicts::parse)
    }

    /// As [`Self::verdicts`], but gives `known` itself if the file is still as that was read.
    pub fn verdicts_since(&self, known: &Arc<Verdicts>) -> Result<Arc<Verdicts>> {
        match self.verdicts_text()? {
            text if text == known.text => Ok(Arc::clone(known)),
            Some(text) => Verdicts::parse(text).map(Arc::new),
            None => Ok(Arc::default()),
        }
    }

    fn verdicts_text(&self) -> Result<Option<String>> {
        let exists = self.root.join(VERDICTS_FILE).symlink_metadata().is_ok();
        exists.then(|| read_text(&self.root, Path::new(VERDICTS_FILE))).transpose()
    }
}

impl Verdicts {
    pub fn parse(text: String) -> Result<Self> {
        let mut decisions = Vec::new();
        let mut custom_groups = BTreeMap::new();
        let ((), problems) = TomlReader::read(Path::new(VERDICTS_FILE), &text, |top| {
            decisions = top.named_tables(BLOCKS, read_decision);
            custom_groups.extend(top.named_tables(GROUP_BLOCKS, custom_groups::read));
        });
        Trouble::unless_empty(problems.into_iter().map(with_merge_hint).collect())?;
        decisions.sort_by_key(|(_, decision)| decision.verdict);
        let mut by_test: HashMap<_, Vec<_>> = HashMap::new();
        for (index, (_, decision)) in decisions.iter().enumerate() {
            decision.tests.keys().for_each(|test| by_test.entry(test.clone()).or_default().push(index));
        }
        Ok(Self { decisions, by_test, custom_groups, text: Some(text) })
    }

    /// The file as it was read, if there was one.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// Each decision, with the name of its block.
    pub fn all(&self) -> impl Iterator<Item = (&str, &Decision)> {
        self.decisions.iter().map(|(name, decision)| (name.as_str(), decision))
    }

    pub fn custom_groups(&self) -> &BTreeMap<String, CustomGroup> {
        &self.custom_groups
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
        self.change(workspace, &mut edit, |Blocks { verdicts: blocks, .. }| {
            for amendment in amendments {
                write_amendment(amendment, blocks);
            }
            for decision in decisions {
                let is_free = |name: &str| blocks.get(name).is_none_or(|block| is_emptied(block, &[TESTS]));
                let name = Self::block_name(&decision.tests, is_free);
                write_decision(decision, blocks.entry(&name).or_insert(Item::Table(Table::new())));
            }
        })?;
        Ok(edit)
    }

    /// Plans to have just these custom groups. The blocks of those that stay as they are keep their text.
    pub fn with_custom_groups(
        &self,
        workspace: &Workspace,
        summary: String,
        groups: &BTreeMap<String, CustomGroup>,
    ) -> Result<Edit> {
        let mut edit = Edit::new(summary);
        if *groups == self.custom_groups {
            return Ok(edit);
        }
        self.change(workspace, &mut edit, |blocks| {
            blocks.groups.retain(|name, _| groups.contains_key(name));
            for (name, group) in groups.iter().filter(|(name, group)| self.custom_groups.get(*name) != Some(group)) {
                custom_groups::write(group, blocks.groups.entry(name).or_insert(Item::Table(Table::new())));
            }
        })?;
        Ok(edit)
    }

    /// A name for a new block, made from what it holds.
    pub fn block_name(contents: &impl Serialize, is_free: impl Fn(&str) -> bool) -> String {
        let mut names = (0..).map(|attempt| Fingerprint::of(&(contents, attempt)).to_string()[..8].to_owned());
        names.find(|name| is_free(name)).unwrap_or_default()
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

    /// Plans to give some tests their new names in every block, in whichever configuration.
    pub(super) fn follow(&self, workspace: &Workspace, edit: &mut Edit, names: &BTreeMap<&str, &str>) -> Result<()> {
        let renamed = |old: &str| {
            let (test, id) = unlabelled(old);
            names.get(test).map(|new| id.map_or_else(|| (*new).to_owned(), |id| labelled(new, id)))
        };
        let in_groups = self.custom_groups.values().flat_map(CustomGroup::tests);
        if !self.by_test.keys().map(String::as_str).chain(in_groups).any(|test| renamed(test).is_some()) {
            return Ok(());
        }
        self.change(workspace, edit, |blocks| {
            rename_lines(&mut blocks.verdicts, &[TESTS], renamed);
            rename_lines(&mut blocks.groups, &custom_groups::LISTS, renamed);
        })
    }

    fn change(&self, workspace: &Workspace, edit: &mut Edit, change: impl FnOnce(&mut Blocks)) -> Result<()> {
        let seen = self.text().unwrap_or_default();
        let (preamble, body) = split_preamble(seen);
        let mut document: DocumentMut = composed(body).parse().context(VERDICTS_FILE)?;
        let mut take = |kind| document.remove(kind).and_then(|item| item.into_table().ok()).unwrap_or_default();
        let mut blocks = Blocks { verdicts: take(BLOCKS), groups: take(GROUP_BLOCKS) };
        change(&mut blocks);
        let mut pieces = Vec::from_iter(comments(preamble));
        pieces.extend(printed(GROUP_BLOCKS, blocks.groups, &custom_groups::LISTS));
        pieces.extend(printed(BLOCKS, blocks.verdicts, &[TESTS]));
        pieces.extend(comments(document.trailing().as_str().unwrap_or_default()));
        let text = with_line_ends_of(seen, &pieces.join("\n"));
        edit.write(workspace, Path::new(VERDICTS_FILE), self.text(), &text)?;
        Self::parse(text)
            .map(drop)
            .context(&format!("{VERDICTS_FILE} was left as it is, since it would not be readable"))
    }
}

fn comments(text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty()).then(|| format!("{text}\n"))
}

/// The blocks of one kind that have a line left under any of the keys `lists`, in the order of their names. Each is
/// printed alone, with its own comments, so that its old position no longer counts.
fn printed(kind: &str, mut blocks: Table, lists: &[&str]) -> Vec<String> {
    blocks.retain(|_, block| !is_emptied(block, lists));
    blocks.sort_values();
    let mut texts = Vec::new();
    for (name, block) in blocks {
        // Under a heading of its own, however it was written, since `[verdict]` cannot stand twice.
        let mut block = block.into_table().unwrap_or_default();
        block.set_dotted(false);
        let mut alone = Table::from_iter([(name, Item::Table(block))]);
        alone.set_implicit(true);
        let document = DocumentMut::from(Table::from_iter([(kind, Item::Table(alone))]));
        texts.push(format!("{}\n", document.to_string().trim()));
    }
    texts
}

fn rename_lines(blocks: &mut Table, lists: &[&str], renamed: impl Fn(&str) -> Option<String>) {
    for (_, block) in blocks.iter_mut() {
        for key in lists {
            let list = block.as_table_like_mut().and_then(|block| block.get_mut(key));
            if let Some(lines) = list.and_then(Item::as_table_like_mut) {
                rename_in(lines, &renamed);
            }
        }
    }
}

fn rename_in(lines: &mut dyn TableLike, renamed: impl Fn(&str) -> Option<String>) {
    let moves: Vec<_> = lines.iter().filter_map(|(old, _)| Some((old.to_owned(), renamed(old)?))).collect();
    for (old, new) in &moves {
        let comments = lines.key(old).map(|key| key.leaf_decor().clone()).unwrap_or_default();
        // A test of that name, since deleted, may have left a line. Its changes are not this one's.
        lines.remove(new);
        let list = lines.remove(old).unwrap_or_default();
        lines.entry_format(&Key::new(new).with_leaf_decor(comments)).or_insert(list);
    }
    if !moves.is_empty() {
        lines.sort_values();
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

fn is_emptied(block: &Item, lists: &[&str]) -> bool {
    lists.iter().all(|key| block.get(key).and_then(Item::as_table_like).is_none_or(|lines| lines.is_empty()))
}

pub(super) fn read_changes(block: &mut Section, key: &'static str) -> ChangesByTest {
    let line = |test: &str, list: Vec<String>| {
        Ok((composed(test).into_owned(), list.iter().map(|it| it.parse()).collect::<Result<_, Problem>>()?))
    };
    block.entries(key, line).into_iter().collect()
}

/// A line for each test, after the block's other keys.
pub(super) fn write_changes(block: &mut dyn TableLike, key: &str, changes: &ChangesByTest) {
    block.remove(key);
    if !changes.is_empty() {
        let mut lines: Table = changes.iter().map(|(test, changes)| (test, value(list_of(changes)))).collect();
        lines.set_dotted(true);
        block.insert(key, Item::Table(lines));
    }
}

/// The comments at the top of the file stay there, whichever block comes first.
fn split_preamble(text: &str) -> (&str, &str) {
    let comments = text.split_inclusive('\n').take_while(|line| line.trim().is_empty() || line.starts_with('#'));
    let head = &text[..comments.map(str::len).sum()];
    text.split_at(["\n\n", "\n\r\n"].iter().filter_map(|blank| head.rfind(blank)).max().unwrap_or(head.len()))
}

fn read_decision(block: &mut Section) -> Option<Decision> {
    let verdict = block.require("is").parsed("is", |name: String| name.parse());
    let tests = read_changes(block.require(TESTS), TESTS);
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
    write_changes(block, TESTS, tests);
}

fn with_merge_hint(problem: Problem) -> Problem {
    let excerpt = problem.location.as_ref().map_or("", |location| &location.excerpt);
    if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| excerpt.starts_with(marker)) {
        problem.hint("a merge left this marker; remove it, and keep the blocks of both sides")
    } else {
        problem
    }
}
