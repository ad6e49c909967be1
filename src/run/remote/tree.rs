//! Making sure that a tree from another machine cannot lead outside its folder.

use bstr::{BString, ByteSlice};

use crate::model::{Entry, Problem, Result, text};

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Tree;

    #[test]
    fn no_path_leaves_the_folder_or_passes_through_a_link() {
        let (folder, link) = (Entry::Folder { mode: 0o755 }, Entry::Link { target: "/".into() });
        let tree = Tree::from([(".".into(), folder.clone()), ("in".into(), folder), ("link".into(), link)]);
        let check = |path: &str| check_confined([&path.into()], |path| tree.get(path)).is_ok();
        assert!([".", "a", "in/a", "link", "in/..a"].into_iter().all(check));
        assert!(!["", "..", "../a", "/a", "in/..", "./a", "in//a", "link/a", "missing/a"].into_iter().any(check));
    }
}
