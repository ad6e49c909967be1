//! Reading the rules for comparing, in `gristmill.toml`.

use std::path::Path;

use super::config::Pattern;
use super::{Section, TomlReader, Workspace};
use crate::model::{
    Bounds, ClientKind, Compared, Globs, Hash, Mask, MaskTarget, Problem, Rectangle, Result, Rules, Scope, Stretch,
    Tolerance, Trouble, Unordered, text,
};

pub(super) fn read_rules(top: &mut Section) -> Rules {
    Rules {
        masks: top.tables("mask", read_mask),
        unordered: top.tables("unordered", |unordered| {
            let scope = read_scope(unordered);
            let lines = unordered.parsed("pattern", pattern).or_else(|| pattern(String::new()).ok());
            let stretch = read_stretch(unordered);
            Some(Unordered { pattern: lines?.0, scope, stretch })
        }),
        tolerances: top.tables("tolerance", read_tolerance),
        ..Rules::default()
    }
}

fn read_stretch(unordered: &mut Section) -> Option<Stretch> {
    if unordered.has("after") || unordered.has("until") {
        unordered.require("after").require("until");
    }
    let after = unordered.parsed("after", pattern);
    let until = unordered.parsed("until", pattern);
    Some(Stretch { after: after?.0, until: until?.0 })
}

pub(super) fn read_compared(compare: &mut Section, kind: ClientKind) -> Compared {
    let usual = Compared::default();
    Compared {
        home: compare.get("home").unwrap_or(usual.home),
        temporary: compare.get("temporary").unwrap_or(usual.temporary),
        histories: compare.get("histories").unwrap_or(usual.histories),
        attributes: compare.get("attributes").unwrap_or(usual.attributes),
        // To a command, such as a formatter, a file is output. To a dialogue it is state.
        json_layout: compare.get("json_layout").unwrap_or(kind == ClientKind::Command),
        terminal: compare.get("terminal").unwrap_or(usual.terminal),
        server_log: compare.get("server_log").unwrap_or(usual.server_log),
        other_processes: compare.get("other_processes").unwrap_or(usual.other_processes),
    }
}

fn read_mask(mask: &mut Section) -> Option<Mask> {
    let (scope, name) = (read_scope(mask), mask.get::<String>("name"));
    let numbered = mask.get("numbered").unwrap_or(false);
    let bytes = mask.parsed("bytes", |[start, end]: [usize; 2]| {
        if start < end { Ok(start..end) } else { Err(Problem::new("`bytes` is [first, one past the last]")) }
    });
    let text = mask.parsed("pattern", pattern);
    if let Some(key) = ["rows", "columns"].into_iter().find(|key| mask.has(key)) {
        let target = MaskTarget::Cells(read_rectangle(mask));
        let label = text::visible(name.unwrap_or_else(|| "cells".to_owned()));
        return Some(Mask { label, target, scope, line: mask.location(key).line });
    }
    match (mask.has("bytes"), mask.has("pattern")) {
        (true, true) => mask.report("bytes", Problem::new("a mask takes `pattern` or `bytes`, not both")),
        (true, false) => drop(mask.require("files")),
        (false, _) => drop(mask.require("pattern")),
    }
    if numbered && name.as_deref() == Some("") {
        mask.report("numbered", Problem::new("a mask with an empty name leaves nothing to number"));
    }
    let (label, target) = match text {
        Some(pattern) => (label_of(pattern.0.as_str()), MaskTarget::Text { pattern: pattern.0, numbered }),
        None => ("bytes".to_owned(), MaskTarget::Bytes(bytes?)),
    };
    Some(Mask { label: text::visible(name.unwrap_or(label)), target, scope, line: mask.location("pattern").line })
}

fn read_rectangle(mask: &mut Section) -> Rectangle {
    for key in ["pattern", "bytes", "files", "numbered"] {
        if mask.has(key) {
            mask.report(key, Problem::new(format!("a mask of a screen's rows or columns takes no `{key}`")));
        }
    }
    let rows = mask.parsed("rows", bounds).unwrap_or(Bounds::ALL);
    let columns = mask.parsed("columns", bounds).unwrap_or(Bounds::ALL);
    Rectangle { rows, columns }
}

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected a number, or [first, last]")]
enum WrittenBounds {
    One(i32),
    Several([i32; 2]),
}

fn bounds(written: WrittenBounds) -> Result<Bounds, Problem> {
    let [first, last] = match written {
        WrittenBounds::One(number) => [number, number],
        WrittenBounds::Several(numbers) => numbers,
    };
    if first == 0 || last == 0 {
        return Err(Problem::new("rows and columns are counted from 1").hint("-1 is the last"));
    }
    if (first.signum() == last.signum() && first > last) || (first < 0 && last > 0) {
        return Err(Problem::new("the first is past the last").hint("write [first, last]"));
    }
    Ok(Bounds { first, last })
}

/// Two masks never share a label by accident: text under one must not pass for text under the other.
fn label_of(pattern: &str) -> String {
    if pattern.chars().count() <= 24 {
        pattern.to_owned()
    } else {
        format!("mask {}", &Hash::of(pattern.as_bytes()).short()[..6])
    }
}

fn read_tolerance(tolerance: &mut Section) -> Option<Tolerance> {
    if !tolerance.has("relative") {
        tolerance.require("absolute");
    }
    let mut amount = |key| {
        let checked = |amount: f64| {
            if amount.is_finite() && amount >= 0.0 {
                Ok(amount)
            } else {
                Err(Problem::new("a tolerance is a number of 0 or more"))
            }
        };
        tolerance.parsed(key, checked).unwrap_or(0.0)
    };
    Some(Tolerance { absolute: amount("absolute"), relative: amount("relative"), scope: read_scope(tolerance) })
}

fn read_scope(rule: &mut Section) -> Scope {
    Scope::new(globs(rule, "grains").composed(), globs(rule, "files"))
}

pub(super) fn globs(section: &mut Section, key: &'static str) -> Globs {
    let sources = section.each(key, |source| match Globs::new(vec![source.clone()]) {
        Ok(_) => Ok(source),
        Err(error) => Err(Problem::new(format!("bad glob: {}", error.kind()))),
    });
    Globs::new(sources).unwrap_or_default()
}

pub(super) fn pattern(source: String) -> Result<Pattern, Problem> {
    Pattern::new(&source)
}

impl Workspace {
    /// The workspace's rules together with `addition`, the TOML of more rules. Nothing is saved.
    pub fn rules_with(&self, addition: &str) -> Result<Rules> {
        let (added, problems) = TomlReader::read(Path::new("the new rule"), addition, read_rules);
        Trouble::unless_empty(problems)?;
        let mut rules = self.config.rules.clone();
        rules.masks.extend(added.masks);
        rules.unordered.extend(added.unordered);
        rules.tolerances.extend(added.tolerances);
        Ok(rules)
    }
}
