//! Reading the rules for comparing, in `gristmill.toml`.

use std::path::Path;

use super::config::Pattern;
use super::{Section, TomlReader, Workspace};
use crate::model::{Globs, Hash, Mask, MaskTarget, Problem, Result, Rules, Scope, Tolerance, Trouble, Unordered, text};

pub(super) fn read_rules(top: &mut Section, ignore: Globs) -> Rules {
    Rules {
        masks: top.tables("mask", read_mask),
        unordered: top.tables("unordered", |unordered| {
            let scope = read_scope(unordered);
            let lines = unordered.parsed("pattern", pattern).or_else(|| pattern(String::new()).ok());
            Some(Unordered { pattern: lines?.0, scope })
        }),
        tolerances: top.tables("tolerance", read_tolerance),
        ignore,
    }
}

fn read_mask(mask: &mut Section) -> Option<Mask> {
    let (scope, name) = (read_scope(mask), mask.get::<String>("name"));
    let numbered = mask.get("numbered").unwrap_or(false);
    let bytes = mask.parsed("bytes", |[start, end]: [usize; 2]| match start < end {
        true => Ok(start..end),
        false => Err(Problem::new("`bytes` is [first, one past the last]")),
    });
    let text = mask.parsed("pattern", pattern);
    match (mask.has("bytes"), mask.has("pattern")) {
        (true, true) => mask.report("bytes", Problem::new("a mask takes `pattern` or `bytes`, not both")),
        (true, false) => drop(mask.require("files")),
        (false, _) => drop(mask.require("pattern")),
    }
    let (label, target) = match text {
        Some(pattern) => (label_of(pattern.0.as_str()), MaskTarget::Text { pattern: pattern.0, numbered }),
        None => ("bytes".to_owned(), MaskTarget::Bytes(bytes?)),
    };
    Some(Mask { label: text::visible(name.unwrap_or(label)), target, scope, line: mask.location("pattern").line })
}

/// Two masks never share a label by accident: text under one must not pass for text under the other.
fn label_of(pattern: &str) -> String {
    match pattern.chars().count() <= 24 {
        true => pattern.to_owned(),
        false => format!("mask {}", &Hash::of(pattern.as_bytes()).short()[..6]),
    }
}

fn read_tolerance(tolerance: &mut Section) -> Option<Tolerance> {
    if !tolerance.has("relative") {
        tolerance.require("absolute");
    }
    let mut amount = |key| {
        let checked = |amount: f64| match amount.is_finite() && amount >= 0.0 {
            true => Ok(amount),
            false => Err(Problem::new("a tolerance is a number of 0 or more")),
        };
        tolerance.parsed(key, checked).unwrap_or(0.0)
    };
    Some(Tolerance { absolute: amount("absolute"), relative: amount("relative"), scope: read_scope(tolerance) })
}

fn read_scope(rule: &mut Section) -> Scope {
    Scope { grains: globs(rule, "grains"), files: globs(rule, "files") }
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
        let (added, problems) =
            TomlReader::read(Path::new("the new rule"), addition, |top| read_rules(top, Globs::default()));
        Trouble::unless_empty(problems)?;
        let mut rules = self.config.rules.clone();
        rules.masks.extend(added.masks);
        rules.unordered.extend(added.unordered);
        rules.tolerances.extend(added.tolerances);
        Ok(rules)
    }
}
