//! Keys by name, and which action has which.

use std::collections::HashMap;
use std::fmt::{self, Display};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::Screen;
use super::action::{About, Group};
use super::global::Global;
use crate::model::Problem;
use crate::workspace::Section;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

const NAMED: [(&str, KeyCode); 16] = [
    ("enter", KeyCode::Enter),
    ("esc", KeyCode::Esc),
    ("space", KeyCode::Char(' ')),
    ("tab", KeyCode::Tab),
    ("backtab", KeyCode::BackTab),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("insert", KeyCode::Insert),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pageup", KeyCode::PageUp),
    ("pagedown", KeyCode::PageDown),
];
const PREFIXES: [(&str, KeyModifiers); 3] =
    [("ctrl-", KeyModifiers::CONTROL), ("alt-", KeyModifiers::ALT), ("shift-", KeyModifiers::SHIFT)];

impl Key {
    /// `x`, `X`, `enter`, `f5`, `ctrl-s`, `alt-down`.
    pub fn named(name: &str) -> Result<Self, Problem> {
        let (mut rest, mut modifiers) = (name, KeyModifiers::NONE);
        while let Some((prefix, modifier)) = PREFIXES.iter().find(|(prefix, _)| rest.starts_with(prefix)) {
            rest = &rest[prefix.len()..];
            modifiers |= *modifier;
        }
        let named = NAMED.iter().find(|(known, _)| *known == rest).map(|(_, code)| *code);
        let function = || rest.strip_prefix('f')?.parse().ok().filter(|number| (1..=24).contains(number));
        let character = || rest.parse().ok().filter(|character: &char| !character.is_control());
        match named.or_else(|| function().map(KeyCode::F)).or_else(|| character().map(KeyCode::Char)) {
            Some(code) => Ok(KeyEvent::new(code, modifiers).into()),
            None => Err(Problem::new(format!("`{name}` is not a key"))
                .hint("write a character, or a name such as enter, esc, space, pageup, f5, ctrl-s or alt-down")),
        }
    }

    pub(super) fn is_text(self) -> bool {
        matches!(self.code, KeyCode::Char(_)) && self.modifiers.is_empty()
    }
}

impl From<KeyEvent> for Key {
    /// Shift is folded into the key wherever terminals fold it.
    fn from(event: KeyEvent) -> Self {
        let is_shifted = event.modifiers.contains(KeyModifiers::SHIFT);
        let code = match event.code {
            // The library reports the byte of ctrl-] so.
            KeyCode::Char('5') if event.modifiers == KeyModifiers::CONTROL => KeyCode::Char(']'),
            KeyCode::Char(letter) if is_shifted => KeyCode::Char(letter.to_ascii_uppercase()),
            KeyCode::Tab if is_shifted => KeyCode::BackTab,
            KeyCode::BackTab => KeyCode::BackTab,
            code => return Self { code, modifiers: event.modifiers },
        };
        Self { code, modifiers: event.modifiers - KeyModifiers::SHIFT }
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (prefix, _) in PREFIXES.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier)) {
            f.write_str(prefix)?;
        }
        match NAMED.iter().find(|(_, code)| *code == self.code) {
            Some((name, _)) => f.write_str(name),
            None if self.code.as_char().is_some() => write!(f, "{}", self.code),
            None => f.write_str(&self.code.to_string().to_lowercase()),
        }
    }
}

/// The keys of every action, by its context and name.
#[derive(Clone, Debug, Default)]
pub struct Keymap(HashMap<String, Vec<Key>>);

impl Keymap {
    /// The default keys, less those that the `[keys]` table of the settings replaces.
    pub(super) fn read(groups: &[Group], table: &mut Section) -> Self {
        let mut keymap = Self::default();
        let mut rebound = Vec::new();
        for group in groups {
            table.table(group.context, |table| {
                for action in &group.actions {
                    let mut keys = table.each(action.name, |name| Key::named(&name));
                    // Only an empty list unbinds: a misspelt key must not leave the action with none.
                    let is_unbound = table.is_empty_list(action.name);
                    if keys.is_empty() && !is_unbound {
                        keys = default_keys(action);
                    } else {
                        rebound.push((*action, table.location(action.name)));
                    }
                    keymap.0.insert(path(action), keys);
                }
            });
        }
        for (action, location) in rebound {
            if let Some(problem) = keymap.clash(&action, groups) {
                table.report_at(problem.at(location));
            }
        }
        keymap
    }

    fn clash(&self, action: &About, groups: &[Group]) -> Option<Problem> {
        let meet = |other: &About| [action.context, Global::CONTEXT].contains(&other.context);
        let others = groups.iter().flat_map(|group| &group.actions);
        let mut rivals = others.filter(|other| *other != action && (meet(other) || action.context == Global::CONTEXT));
        rivals.find_map(|rival| {
            let is_new = |key: &&Key| !default_keys(action).contains(key);
            let key = self.keys(action).iter().filter(is_new).find(|key| self.keys(rival).contains(key))?;
            let hint = format!("under [keys.{}], give `{}` another key, or [] for none", rival.context, rival.name);
            Some(Problem::new(format!("`{key}` is also the key of `{}`", path(rival))).hint(hint))
        })
    }

    pub(super) fn keys(&self, action: &About) -> &[Key] {
        self.0.get(&path(action)).map_or(&[], Vec::as_slice)
    }

    /// What to press for an action such as `universe.new`, for a sentence that says what to do next.
    pub fn label(&self, action: &str) -> String {
        self.0
            .get(action)
            .and_then(|keys| keys.first())
            .map_or_else(|| format!(":{}", action.rsplit('.').next().unwrap_or(action)), Key::to_string)
    }
}

fn path(action: &About) -> String {
    format!("{}.{}", action.context, action.name)
}

pub(super) fn default_keys(action: &About) -> Vec<Key> {
    action.keys.split_whitespace().map(|name| Key::named(name).expect("default keys are well named")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_shown_as_it_is_written() {
        for name in ["x", "X", "-", "space", "ctrl-s", "ctrl-alt-down", "shift-up", "f5", "f", "é"] {
            assert_eq!(Key::named(name).unwrap().to_string(), name);
        }
        assert_eq!(Key::named("shift-tab"), Key::named("backtab"));
        assert_eq!(Key::named("shift-g"), Key::named("G"));
        assert!(["", "ctrl-", "entr", "f99"].iter().all(|name| Key::named(name).is_err()));
    }
}
