//! The variables that a grain gives its call, and the name that it calls.

use std::path::Path;

use bstr::{BString, ByteSlice};

use super::Surroundings;
use super::call::{Call, Original, bytes_of};
use super::layout::{Layout, Style};
use super::privacy::check_home;
use super::variables::{SuiteVariables, finds_code, is_runners, is_shell_name};
use super::words::{Word, quoted};
use super::zones::Zone;
use crate::inputs::as_path;
use crate::model::text::visible;

pub(super) struct Environment {
    variables: SuiteVariables,
    /// Those that name something in the tester's home.
    private: Vec<String>,
    other_name: Option<BString>,
}

/// All that stands before a call's arguments.
pub(super) struct CommandStart {
    pub lines: String,
    /// Up to the subject's name.
    pub words: String,
    pub private_variables: Vec<String>,
}

impl Environment {
    pub fn of(call: &Call, style: Style, surroundings: &Surroundings) -> Self {
        let settings = &surroundings.settings;
        let mut environment =
            Self { variables: call.variables.clone(), private: Vec::new(), other_name: call.other_name.clone() };
        environment.variables.set.clear();
        for (name, value) in &call.variables.set {
            // This is how a suite is told where the subject is, which matters only to a subject that calls itself.
            let only_names_subject = value.contains_str(bytes_of(&settings.stand_in)) && !call.has_nested_calls;
            if style != Style::Exact && (is_runners(name) || only_names_subject) {
                continue;
            }
            let value = if name == "PATH" && call.variables.extends_path {
                with_folders(value, |folder| holds_used_file(folder, call))
            } else if finds_code(name) {
                // Every version would run the project's own code.
                with_folders(value, |folder| {
                    settings.zones.zone_of(&as_path(&call.folder).join(folder)) != Zone::Project
                })
            } else {
                Some(value.clone())
            };
            let Some(value) = value else { continue };
            if check_home(&value, &settings.zones).is_ok() {
                environment.variables.set.insert(name.clone(), value);
            } else {
                environment.private.push(visible(name));
            }
        }
        environment
    }

    pub fn values(&self) -> impl Iterator<Item = &BString> {
        self.variables.set.values()
    }

    pub fn command_start(&self, layout: &Layout, surroundings: &Surroundings) -> CommandStart {
        let SuiteVariables { set, extends_path, unset, is_cleared } = &self.variables;
        let mut start =
            CommandStart { lines: String::new(), words: String::new(), private_variables: self.private.clone() };
        let needs_env = *is_cleared || set.keys().any(|name| !is_shell_name(name));
        if *is_cleared {
            start.words.push_str("env -i ");
        } else if needs_env {
            start.words.push_str("env ");
        }
        let subject_name = &surroundings.subject_name;
        let subject_path = format!("\"$(command -v {subject_name})\"");
        if let Some(other_name) = &self.other_name {
            // In the data directory the call could see the link.
            let link = format!("link=\"$TMPDIR\"/{}", quoted(other_name));
            start.lines.push_str(&format!("{link}\ncommand -p ln -s {subject_path} \"$link\"\n"));
        }
        if !is_cleared && !unset.is_empty() {
            start.lines.push_str(&format!("unset {}\n", unset.join(" ")));
        }
        for (name, value) in set {
            let mut value: Word = layout.rewritten(value);
            if surroundings.privacy.check(&[name.as_slice(), &value.with_markers()].join(&b'=')).is_err() {
                start.private_variables.push(visible(surroundings.privacy.hide(name)));
                continue;
            }
            if name == "PATH" && *extends_path {
                value.push_text(b":");
                value.push_variable("PATH");
            }
            let value = if value.as_text() == Some(b"") { String::new() } else { value.quoted() };
            start.words.push_str(&format!("{}={value} ", quoted(name)));
        }
        if self.other_name.is_some() {
            start.words.push_str("\"$link\"");
        } else if needs_env && set.contains_key(b"PATH".as_bstr()) {
            // `env` would look for the subject on that PATH.
            start.words.push_str(&subject_path);
        } else {
            start.words.push_str(subject_name);
        }
        start
    }
}

/// What is left of a list of folders, if anything is.
fn with_folders(list: &[u8], is_kept: impl Fn(&Path) -> bool) -> Option<BString> {
    let kept: Vec<_> = list.split_str(":").filter(|folder| is_kept(as_path(folder))).collect();
    (!kept.is_empty()).then(|| bstr::join(":", kept).into())
}

fn holds_used_file(folder: &Path, call: &Call) -> bool {
    let folder = super::mentions::without_climbing(&as_path(&call.folder).join(folder));
    let mut inside = call.files.all().filter(|(path, _)| path.parent() == Some(&folder));
    inside.any(|(_, entry)| matches!(entry.original, Original::File { content: Some(_), .. } | Original::Link(_)))
}
