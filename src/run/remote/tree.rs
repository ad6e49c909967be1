//! Making sure that a tree from another machine cannot lead outside its folder.

use bstr::{BString, ByteSlice};

use crate::model::{Changes, Entry, Problem, Result, Tree, text};

/// Fails unless each of `paths` is made of plain names and stands in a folder, never below a link.
pub fn check_confined<'a>(
    paths: impl IntoIterator<Item = &'a BString>,
    entry_at: impl Fn(&BString) -> Option<&'a Entry>,
) -> Result<()> {
    let is_confined = |path: &BString| {
        let is_plain = path.split_str("/").all(|name| !matches!(name, b"" | b"." | b".."));
        let parent = path.rsplit_once_str("/").map_or(&b"."[..], |(parent, _)| parent);
        path == "." || (is_plain && matches!(entry_at(&parent.into()), Some(Entry::Folder { .. })))
    };
    match paths.into_iter().find(|path| !is_confined(path)) {
        Some(path) => Err(Problem::new(format!("the path `{}` leads outside its folder", text::visible(path))).into()),
        None => Ok(()),
    }
}

/// The same for `changes` to a tree that has no links. Whatever they leave out above a path is taken as a folder.
pub fn check_changes_confined(changes: &Changes) -> Result<()> {
    const FOLDER: Entry = Entry::Folder { mode: 0o700 };
    let mut tree = Tree::from([(".".into(), FOLDER)]);
    for (path, entry) in changes {
        let Some(entry) = entry else { continue };
        for slash in path.find_iter("/") {
            tree.entry(path[..slash].into()).or_insert(FOLDER);
        }
        tree.insert(path.clone(), entry.clone());
    }
    check_confined(tree.keys(), |path| tree.get(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leaves_the_folder_or_passes_through_a_link() {
        let (folder, link) = (Entry::Folder { mode: 0o755 }, Entry::Link { target: "/".into() });
        let tree = Tree::from([(".".into(), folder.clone()), ("in".into(), folder), ("link".into(), link)]);
        let check = |path: &str| check_confined([&path.into()], |path| tree.get(path)).is_ok();
        assert!([".", "a", "in/a", "link", "in/..a"].into_iter().all(check));
        assert!(!["", "..", "../a", "/a", "in/..", "./a", "in//a", "link/a", "missing/a"].into_iter().any(check));
    }

    #[test]
    fn changes_need_not_name_their_folders_but_may_not_pass_through_a_link() {
        let link = Some(Entry::Link { target: "/".into() });
        let check = |path: &str| {
            let changes = Changes::from([("link".into(), link.clone()), (path.into(), link.clone())]);
            check_changes_confined(&changes).is_ok()
        };
        assert!(check("unnamed/a"));
        assert!(!["../a", "/a", "link/unnamed/a"].into_iter().any(check));
    }
}
