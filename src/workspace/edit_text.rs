//! Edits within files. Every line that an edit is not about stays byte for byte.

use std::path::Path;

use toml_edit::{Item, Value};

use super::files::line_end;
use super::formats::{DIRECTIVE, list_items};
use super::{Edit, Kind, Workspace};
use crate::model::text::counted;
use crate::model::{Problem, Result};

impl Edit {
    /// Makes a grain, a test or a suite.
    pub fn create(workspace: &Workspace, kind: Kind, name: &str, text: &str) -> Result<Self> {
        let name = workspace.free_name(kind, name)?;
        let mut edit = Self::new(format!("Created {name}"));
        edit.write(workspace, &workspace.file_for(kind, &name), None, text)?;
        Ok(edit)
    }

    /// Puts `lines` in `file`, which held `seen`, or did not exist. They end as the lines of `seen` do.
    pub fn replace(workspace: &Workspace, file: &Path, seen: Option<&str>, lines: &[String]) -> Result<Self> {
        let mut edit = Self::new(format!("Saved {}", file.display()));
        let old = seen.unwrap_or_default();
        let text = if old.lines().eq(lines) {
            old.to_owned()
        } else {
            lines.iter().flat_map(|line| [line, line_end(old)]).collect()
        };
        edit.write(workspace, file, seen, &text).map(|()| edit)
    }

    /// Adds tags to grains, and takes others away.
    pub fn tag(workspace: &Workspace, grains: &[impl AsRef<str>], add: &[String], remove: &[String]) -> Result<Self> {
        let (mut edit, mut changed) = (Self::new(""), 0);
        let known = &workspace.universe.grains;
        for name in grains.iter().map(AsRef::as_ref) {
            let grain =
                known.get(name).ok_or_else(|| Problem::unknown("grain", name, known.keys().map(String::as_str)))?;
            let mut missing: Vec<_> = add.iter().filter(|tag| !grain.value.tags.contains(tag)).cloned().collect();
            let mut text = with_lines(&grain.text, |_, line| {
                let old = tags_of(line)?;
                let kept = old.iter().filter(|tag| !remove.contains(tag)).cloned();
                let new: Vec<_> = kept.chain(std::mem::take(&mut missing)).collect();
                (new != old).then(|| tags_line(&new).into_iter().collect())
            });
            if let Some(line) = tags_line(&missing) {
                text = [&line, line_end(&text), &text].concat();
            }
            if text != grain.text {
                edit.write(workspace, &grain.file, Some(&grain.text), &text)?;
                changed += 1;
            }
        }
        edit.summary = format!("Changed the tags of {}", counted(changed, "grain"));
        Ok(edit)
    }
}

/// The tags in `text`, each once.
pub fn checked_tags(text: &str) -> Result<Vec<String>, Problem> {
    let mut tags = Vec::new();
    for tag in list_items(text).map(str::to_owned) {
        if tag.contains(char::is_control) {
            return Err(Problem::new("a tag cannot hold a control character"));
        }
        if !tags.contains(&tag) {
            tags.push(tag);
        }
    }
    Ok(tags)
}

fn tags_of(line: &str) -> Option<Vec<String>> {
    let (_, value) = line.strip_prefix(DIRECTIVE)?.split_once(':').filter(|(name, _)| name.trim() == "tags")?;
    checked_tags(value).ok()
}

fn tags_line(tags: &[String]) -> Option<String> {
    (!tags.is_empty()).then(|| format!("{DIRECTIVE}tags: {}", tags.join(" ")))
}

/// `text`, with the lines that `replace` gives in place of a line. It gets each line's number, counted from 1.
pub(super) fn with_lines(text: &str, mut replace: impl FnMut(usize, &str) -> Option<Vec<String>>) -> String {
    let mut changed = String::with_capacity(text.len());
    for ((whole, line), number) in text.split_inclusive('\n').zip(text.lines()).zip(1..) {
        match replace(number, line) {
            None => changed.push_str(whole),
            Some(lines) if lines.is_empty() => {}
            Some(lines) => changed.extend([&lines.join(line_end(text)), &whole[line.len()..]]),
        }
    }
    changed
}

/// Sets a TOML value, and keeps the comment and the spaces around the old one.
pub fn set_keeping_comments(item: &mut Item, mut value: Value) {
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(value);
}
