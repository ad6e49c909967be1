//! The files that a session can leave: where they are, and what is known of them beyond their entries.

use std::collections::BTreeMap;
use std::fmt::Write;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{Hash, Period};

/// One of the folders that a session has to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Area {
    Data,
    Home,
    Temporary,
    /// The folder that holds the other three, less those.
    Beside,
}

impl Area {
    pub const ALL: [Self; 4] = [Self::Data, Self::Home, Self::Temporary, Self::Beside];

    pub fn file(self, path: impl Into<BString>) -> FileName {
        FileName { area: self, path: path.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileName {
    pub area: Area,
    /// Relative to the area, whose own folder is `.`.
    pub path: BString,
}

impl FileName {
    /// What the tester calls it, in globs too: `notes`, `~/.todo`, `$TMPDIR/lock` or `../stray`.
    pub fn label(&self) -> BString {
        let folder = match self.area {
            Area::Data => return self.path.clone(),
            Area::Home => "~",
            Area::Temporary => "$TMPDIR",
            Area::Beside => "..",
        };
        if self.path == "." { folder.into() } else { [folder.as_bytes(), b"/", &self.path].concat().into() }
    }
}

/// What sets an entry apart from one that was simply made there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attributes {
    pub owner: Option<Owner>,
    pub extended: BTreeMap<BString, BString>,
    pub is_hard_link: bool,
    /// The same for all the names of one file, within one session.
    pub link_group: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub user: u32,
    pub group: u32,
}

impl Attributes {
    /// A line for each. `first_name` is that of a hard link's file, unless this is the first.
    pub fn description(&self, first_name: Option<&FileName>) -> String {
        let mut text = String::new();
        if let Some(Owner { user, group }) = self.owner {
            let _ = writeln!(text, "owner {user}:{group}");
        }
        if let Some(first_name) = first_name {
            let _ = writeln!(text, "hard link to {}", first_name.label());
        } else if self.is_hard_link {
            text.push_str("has another name, by a hard link\n");
        }
        for (name, value) in &self.extended {
            let _ = writeln!(text, "attribute {name:?} = {value:?}");
        }
        text
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ViewOf {
    /// A file of the data directory.
    File(BString),
    /// The whole data directory, by the view of this name.
    Directory(String),
}

/// What a view printed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ViewText {
    /// `None` if the view failed, in which case it stands for nothing.
    pub text: Option<Hash>,
    /// The files that it is compared in place of, in order.
    pub files: Vec<BString>,
    pub made: Period,
    /// Whether the session changed ignored files among those. They are not stored, so this is all that shows them.
    #[serde(default)]
    pub shows_ignored: bool,
    /// Whether it asked the running server, and so cannot be made later.
    #[serde(default)]
    pub is_live: bool,
}
