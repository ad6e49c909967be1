//! Adding to the prompts that `gristmill.toml` knows, with its comments kept.

use std::path::Path;

use toml_edit::{Array, DocumentMut, Item};

use super::config::Prompt;
use super::{CONFIG_FILE, Edit, Workspace, read_text, set_keeping_comments};
use crate::model::{Context, Problem, Result};

impl Edit {
    /// Adds `pattern` to `client.followups`.
    pub fn add_followup(workspace: &Workspace, pattern: &str) -> Result<Self> {
        Self::of_prompts(workspace, "follow-up", pattern, |document| {
            let client = document.get_mut("client")?.as_table_like_mut()?;
            let followups = client.entry("followups").or_insert(Array::new().into()).as_array_mut()?;
            if followups.iter().all(|known| known.as_str() != Some(pattern)) {
                followups.push(pattern);
            }
            Some(())
        })
    }

    /// Makes `pattern` an alternative in the prompt that `version` uses: its own, or else `client.prompt`.
    pub fn add_prompt(workspace: &Workspace, version: &str, pattern: &str) -> Result<Self> {
        let widen = |prompt: &mut Item| {
            let either = format!("{}|{pattern}", prompt.as_str()?);
            set_keeping_comments(prompt, either.into());
            Some(())
        };
        Self::of_prompts(workspace, "prompt", pattern, |document| {
            let versions = document.as_table_mut().get_mut("version").and_then(Item::as_array_of_tables_mut);
            let mut versions = versions.into_iter().flat_map(|versions| versions.iter_mut());
            let named = versions.find(|table| table.get("name").and_then(Item::as_str) == Some(version));
            let own = named.and_then(|table| table.get_mut("prompt")).map(widen);
            drop(versions);
            own.unwrap_or_else(|| widen(document.get_mut("client")?.get_mut("prompt")?))
        })
    }

    fn of_prompts(
        workspace: &Workspace,
        noun: &str,
        pattern: &str,
        change: impl FnOnce(&mut DocumentMut) -> Option<()>,
    ) -> Result<Self> {
        Prompt::new(pattern)?;
        let file = Path::new(CONFIG_FILE);
        let text = read_text(&workspace.root, file)?;
        let mut document: DocumentMut = text.parse().cannot("read", file)?;
        change(&mut document).ok_or_else(|| Problem::new(format!("[client] in {CONFIG_FILE} cannot take a {noun}")))?;
        let mut edit = Self::new(format!("Added the {noun} '{pattern}'"));
        edit.write(workspace, file, Some(&text), &document.to_string()).map(|()| edit)
    }
}
