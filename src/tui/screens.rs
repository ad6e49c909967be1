//! The list of screens.

use super::action::Group;
use super::compose::ComposeTab;
use super::configurations::Grid;
use super::diff::{Diff, MaskEditor};
use super::editor::Editor;
use super::existing::{ExistingTests, Offers};
use super::global::Global;
use super::hunt::HuntScreen;
use super::init::{Guide, Welcome};
use super::overlay::{Confirm, Help, Picker, Problems, Prompt};
use super::record::{Recorder, Saved};
use super::run::{Launcher, RunTab, Why};
use super::screen::AnyScreen;
use super::spec::SpecEditor;
use super::study::StudyTab;
use super::triage::{Inquiry, TriageTab};
use super::universe::UniverseTab;

/// In the order of the header.
pub(super) fn tabs() -> Vec<Box<dyn AnyScreen>> {
    vec![
        Box::new(UniverseTab::default()),
        Box::new(ComposeTab::default()),
        Box::new(RunTab::default()),
        Box::new(TriageTab::default()),
        Box::new(StudyTab::default()),
    ]
}

/// Every screen that has actions, in the order of the key reference. One that is not here has no keys.
pub(super) fn groups() -> Vec<Group> {
    vec![
        Group::of::<Global>(),
        Group::of::<UniverseTab>(),
        Group::of::<ComposeTab>(),
        Group::of::<RunTab>(),
        Group::of::<Launcher>(),
        Group::of::<Why>(),
        Group::of::<Grid>(),
        Group::of::<TriageTab>(),
        Group::of::<Inquiry>(),
        Group::of::<Diff>(),
        Group::of::<MaskEditor>(),
        Group::of::<StudyTab>(),
        Group::of::<Editor>(),
        Group::of::<SpecEditor>(),
        Group::of::<HuntScreen>(),
        Group::of::<Recorder>(),
        Group::of::<Saved>(),
        Group::of::<ExistingTests>(),
        Group::of::<Offers>(),
        Group::of::<Welcome>(),
        Group::of::<Guide>(),
        Group::of::<Picker>(),
        Group::of::<Prompt>(),
        Group::of::<Confirm>(),
        Group::of::<Problems>(),
        Group::of::<Help>(),
    ]
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::fmt::Write;

    use super::*;
    use crate::tui::keys::default_keys;

    /// The text of `docs/keys.md`.
    fn key_reference() -> String {
        let mut page = String::from(
            "# Keys\n\nThese are the default keys. [workbench.md](workbench.md#settings) says how to change them. An \
             action with no key is\nreached through the palette. `UPDATE_DOCS=1 cargo test key_reference` writes this \
             page.\n",
        );
        for Group { context, title, actions } in groups() {
            let _ = write!(page, "\n## {title}\n\n| keys | action | name in `[keys.{context}]` |\n|---|---|---|\n");
            for action in actions {
                let keys: Vec<_> = default_keys(&action).iter().map(|key| format!("`{key}`")).collect();
                let _ =
                    writeln!(page, "| {} | {} | `{}` |", keys.join(" ").replace('|', "\\|"), action.text, action.name);
            }
        }
        page
    }

    #[test]
    fn the_key_reference_is_current() {
        let page = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(page, key_reference()).unwrap();
        }
        let written = std::fs::read_to_string(page).unwrap();
        assert!(written == key_reference(), "run `UPDATE_DOCS=1 cargo test key_reference`");
    }

    #[test]
    fn no_two_actions_share_a_name() {
        let mut seen = HashSet::new();
        for action in groups().into_iter().flat_map(|group| group.actions) {
            assert!(seen.insert((action.context, action.name)), "{action:?}");
        }
    }
}
