//! Reading and writing the `[group]` blocks of `verdicts.toml`.

use toml_edit::{Array, Item, Table, Value, value};

use super::verdicts::{read_changes, write_changes};
use super::{Section, set_keeping_comments};
use crate::model::{CustomGroup, Problem};

const TITLE: &str = "title";
const MADE_FROM: &str = "made_from";
const EXTRA: &str = "extra";
const ANCHORS: &str = "anchors";
const EXACTLY: &str = "exactly";
/// The keys under which a block lists changes by test.
pub(super) const LISTS: [&str; 2] = [ANCHORS, EXACTLY];

pub(super) fn read(block: &mut Section) -> Option<CustomGroup> {
    if !LISTS.iter().any(|key| block.has(key)) {
        let problem = Problem::new(format!("this group has neither `{ANCHORS}` nor `{EXACTLY}`"));
        block.report(ANCHORS, problem.hint("remove the block; `gristmill group` writes them"));
    }
    Some(CustomGroup {
        title: block.get(TITLE),
        made_from: block.each(MADE_FROM, Ok),
        anchors: read_changes(block, ANCHORS),
        exactly: read_changes(block, EXACTLY),
        extra: block.get::<u32>(EXTRA).map(|extra| extra as usize),
    })
}

/// A block that is written again keeps its comments.
pub(super) fn write(group: &CustomGroup, item: &mut Item) {
    let mut block = std::mem::take(item).into_table().unwrap_or_default();
    set(&mut block, TITLE, group.title.as_ref().map(Value::from));
    set(&mut block, MADE_FROM, Some(Array::from_iter(&group.made_from).into()));
    set(&mut block, EXTRA, group.extra.map(|extra| Value::from(extra as i64)));
    write_changes(&mut block, ANCHORS, &group.anchors);
    write_changes(&mut block, EXACTLY, &group.exactly);
    let order = |key: &str| [TITLE, MADE_FROM, EXTRA, ANCHORS, EXACTLY].iter().position(|known| *known == key);
    block.sort_values_by(|one, _, other, _| order(one).cmp(&order(other)));
    *item = Item::Table(block);
}

fn set(block: &mut Table, key: &str, new: Option<Value>) {
    match new {
        Some(new) => set_keeping_comments(block.entry(key).or_insert(value("")), new),
        None => drop(block.remove(key)),
    }
}
