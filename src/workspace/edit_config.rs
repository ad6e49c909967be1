//! Adding rules and prompts to `gristmill.toml`, with its comments and line ends kept.

use std::path::Path;

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table};

use super::config::Prompt;
use super::files::with_line_ends_of;
use super::{CONFIG_FILE, Edit, Workspace, read_text, set_keeping_comments};
use crate::model::{Context, Problem, Result};

/// What some tests need of `gristmill.toml`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// Whether `client.shell` must become `"bash"`.
    pub bash: bool,
    /// Rules to add, written as TOML.
    pub rules: Option<String>,
}

impl Edit {
    /// Adds rules, written as TOML.
    pub fn adopt_rules(workspace: &Workspace, rules: &str) -> Result<Self> {
        workspace.rules_with(rules)?;
        Self::of_config(workspace, format!("Added a rule to {CONFIG_FILE}"), |text| with_rules(text, rules))
    }

    /// Makes `settings` part of this edit.
    pub fn add_settings(&mut self, workspace: &Workspace, settings: &Settings) -> Result<()> {
        if *settings == Settings::default() {
            return Ok(());
        }
        self.change_config(workspace, |text| {
            let mut document: DocumentMut = text.parse().cannot("read", Path::new(CONFIG_FILE))?;
            if settings.bash {
                set_keeping_comments(&mut document["client"]["shell"], "bash".into());
            }
            match &settings.rules {
                Some(rules) => with_rules(&document.to_string(), rules),
                None => Ok(document.to_string()),
            }
        })
    }

    /// Adds `pattern` to `client.followups`.
    pub fn add_followup(workspace: &Workspace, pattern: &str) -> Result<Self> {
        Self::of_prompts(workspace, "follow-up", pattern, |document| {
            let client = document.get_mut("client")?.as_table_like_mut()?;
            let followups = as_list(client.entry("followups").or_insert(Array::new().into()))?;
            if followups.iter().all(|known| known.as_str() != Some(pattern)) {
                followups.push(pattern);
            }
            Some(())
        })
    }

    /// Makes `pattern` an alternative in the prompt that `version` uses: its own, or else `client.prompt`.
    pub fn add_prompt(workspace: &Workspace, version: &str, pattern: &str) -> Result<Self> {
        Self::of_prompts(workspace, "prompt", pattern, |document| {
            let has_own = |table: &Item| {
                table.get("name").and_then(Item::as_str) == Some(version) && table.get("prompt").is_some()
            };
            let own = (0..).map_while(|index: usize| document.get("version")?.get(index)).position(has_own);
            let prompt = match own {
                Some(index) => document["version"][index].get_mut("prompt")?,
                None => document.get_mut("client")?.get_mut("prompt")?,
            };
            let either = format!("{}|{pattern}", prompt.as_str()?);
            set_keeping_comments(prompt, either.into());
            Some(())
        })
    }

    fn of_prompts(
        workspace: &Workspace,
        noun: &str,
        pattern: &str,
        change: impl FnOnce(&mut DocumentMut) -> Option<()>,
    ) -> Result<Self> {
        Prompt::new(pattern)?;
        Self::of_config(workspace, format!("Added the {noun} '{pattern}'"), |text| {
            let mut document: DocumentMut = text.parse().cannot("read", Path::new(CONFIG_FILE))?;
            let unfit = || Problem::new(format!("[client] in {CONFIG_FILE} cannot take a {noun}"));
            change(&mut document).ok_or_else(unfit)?;
            Ok(document.to_string())
        })
    }

    fn of_config(workspace: &Workspace, summary: String, change: impl FnOnce(&str) -> Result<String>) -> Result<Self> {
        let mut edit = Self::new(summary);
        edit.change_config(workspace, change)?;
        Ok(edit)
    }

    /// `change` gets the text as it is on disk now.
    fn change_config(&mut self, workspace: &Workspace, change: impl FnOnce(&str) -> Result<String>) -> Result<()> {
        let file = Path::new(CONFIG_FILE);
        let seen = read_text(&workspace.root, file)?;
        self.write(workspace, file, Some(&seen), &with_line_ends_of(&seen, &change(&seen)?))
    }
}

fn with_rules(text: &str, rules: &str) -> Result<String> {
    let appended = format!("{}\n\n{}\n", text.trim_end(), rules.trim());
    if appended.parse::<DocumentMut>().is_ok() {
        return Ok(appended);
    }
    // The rules are written as `mask = [...]` or `[mask]`, which a later `[[mask]]` cannot extend.
    let mut document: DocumentMut = text.parse().context(CONFIG_FILE)?;
    for (key, added) in rules.parse::<DocumentMut>().context("the new rule")?.iter() {
        for rule in added.as_array_of_tables().into_iter().flatten() {
            push_table(&mut document[key], rule.clone());
        }
    }
    Ok(document.to_string())
}

/// Adds `table` to those at `item`, in the way in which they are written.
fn push_table(item: &mut Item, mut table: Table) {
    if let Some(list) = as_list(item) {
        return list.push(table.into_inline_table());
    }
    let mut tables = match std::mem::take(item) {
        Item::Table(only) => ArrayOfTables::from_iter([only]),
        other => other.into_array_of_tables().unwrap_or_default(),
    };
    table.set_position(None);
    tables.push(table);
    *item = Item::ArrayOfTables(tables);
}

/// One value alone is read as a list of one, and here becomes one.
fn as_list(item: &mut Item) -> Option<&mut Array> {
    if let Some(mut only) = item.as_value().filter(|value| !value.is_array()).cloned() {
        only.decor_mut().clear();
        set_keeping_comments(item, Array::from_iter([only]).into());
    }
    item.as_array_mut()
}
