//! The owners and extended attributes of entries: reading them, and taking them off a folder that is used again.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use bstr::{BString, ByteSlice};
use rustix::fs::{FileType, Stat};

use crate::model::{Attributes, FileName, Owner};

/// What every new entry in a folder has, such as a security label that the system gives it.
pub(super) struct Usual {
    owner: Owner,
    names: Vec<BString>,
}

impl Usual {
    /// `folder` must have just been made.
    pub fn in_folder(folder: &Path) -> io::Result<Self> {
        Ok(Self { owner: owner_of(&rustix::fs::lstat(folder)?), names: names_of(folder) })
    }

    /// How the entry at `path` departs from that, if it does. Its group of links is its inode.
    pub fn departures_of(&self, path: &Path, stat: &Stat) -> Option<Attributes> {
        let unusual = names_of(path).into_iter().filter(|name| !self.names.contains(name));
        let is_hard_link = stat.st_nlink > 1 && FileType::from_raw_mode(stat.st_mode) != FileType::Directory;
        let attributes = Attributes {
            owner: Some(owner_of(stat)).filter(|owner| *owner != self.owner),
            extended: unusual.map(|name| (name.clone(), value_of(path, &name))).collect(),
            is_hard_link,
            link_group: is_hard_link.then_some(stat.st_ino),
        };
        (attributes != Attributes::default()).then_some(attributes)
    }

    pub fn restore(&self, folder: &Path) -> io::Result<()> {
        if owner_of(&rustix::fs::lstat(folder)?) != self.owner {
            std::os::unix::fs::lchown(folder, Some(self.owner.user), Some(self.owner.group))?;
        }
        for name in names_of(folder).iter().filter(|name| !self.names.contains(name)) {
            rustix::fs::lremovexattr(folder, name.as_slice())?;
        }
        Ok(())
    }
}

/// Numbers the groups of links in order, since no two sessions have the same inodes.
pub(super) fn number_link_groups(attributes: &mut BTreeMap<FileName, Attributes>) {
    let mut numbers = BTreeMap::new();
    for group in attributes.values_mut().filter_map(|attributes| attributes.link_group.as_mut()) {
        let next = numbers.len() as u64;
        *group = *numbers.entry(*group).or_insert(next);
    }
}

fn owner_of(stat: &Stat) -> Owner {
    Owner { user: stat.st_uid, group: stat.st_gid }
}

/// There are none on a file system that has no extended attributes.
fn names_of(path: &Path) -> Vec<BString> {
    let mut list = vec![0; rustix::fs::llistxattr_query(path).unwrap_or(0)];
    if !list.is_empty() {
        let length = rustix::fs::llistxattr(path, &mut list[..]).unwrap_or(0);
        list.truncate(length);
    }
    list.split_str("\0").filter(|name| !name.is_empty()).map(BString::from).collect()
}

fn value_of(path: &Path, name: &[u8]) -> BString {
    let mut value = vec![0; rustix::fs::lgetxattr_query(path, name).unwrap_or(0)];
    let length = rustix::fs::lgetxattr(path, name, &mut value[..]).unwrap_or(0);
    value.truncate(length);
    value.into()
}
