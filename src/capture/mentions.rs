//! Finding paths in arguments, variables and other text.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::inputs::as_path;

pub(super) fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-+~".contains(&byte) || !byte.is_ascii()
}

/// Whether an absolute path can start at `start`: not within another, but after an option as in `-I/usr` or in a URL.
pub(super) fn may_start_path(text: &[u8], start: usize) -> bool {
    const LONGEST_OPTION: usize = 32;
    let before = text[..start].iter().rev().take(LONGEST_OPTION);
    let length = before.take_while(|byte| is_in_name(**byte) || **byte == b'/').count();
    let word = &text[start - length..start];
    word.is_empty() || (word.starts_with(b"-") && !word.contains(&b'/')) || text[..start].ends_with(b"file://")
}

/// Whether a name that has come as far as `end` ends there. A full stop may end a sentence.
pub(super) fn may_end_name(text: &[u8], end: usize) -> bool {
    let rest = text[end..].strip_prefix(b".").unwrap_or(&text[end..]);
    rest.first().is_none_or(|next| !is_in_name(*next))
}

/// Whether `text` has the whole of the absolute `path` at `start`.
pub(super) fn has_path_at(text: &[u8], start: usize, path: &[u8]) -> bool {
    if !text[start..].starts_with(path) {
        return false;
    }
    let end = start + path.len();
    // As in `</root>`, which is also the home folder of most containers.
    let is_closing_tag = text[..start].ends_with(b"<") && text[end..].starts_with(b">");
    !is_closing_tag && may_start_path(text, start) && may_end_name(text, end)
}

/// The path that has come as far as `end`, up to the first character that is unusual in a name.
pub(super) fn path_from(text: &[u8], start: usize, end: usize) -> &Path {
    let more = text[end..].iter().take_while(|byte| is_in_name(**byte) || **byte == b'/').count();
    as_path(&text[start..end + more])
}

/// The places where `text` names `folder`, or something below it.
pub(super) fn paths_below<'a>(text: &'a [u8], folder: &'a [u8]) -> impl Iterator<Item = &'a Path> {
    let starts = text.find_iter(folder).filter(|start| has_path_at(text, *start, folder));
    starts.map(|start| path_from(text, start, start + folder.len()))
}

/// All that looks like an absolute path. A name may hold spaces, so each also counts up to the end of its line.
pub(super) fn absolute_paths_in(text: &[u8]) -> Vec<&Path> {
    const MOST: usize = 64;
    let mut paths = Vec::new();
    for start in text.find_iter("/").filter(|start| may_start_path(text, *start)).take(MOST) {
        paths.push(path_from(text, start, start));
        paths.extend(text[start..].split(|byte| b":\n".contains(byte)).next().map(as_path));
    }
    paths.dedup();
    paths
}

/// `path` with each `..` taking away the name before it.
pub(super) fn without_climbing(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for name in path {
        if name == ".." {
            plain.pop();
        } else {
            plain.push(name);
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_found_only_as_a_whole_path() {
        let found = |text: &str| paths_below(text.as_bytes(), b"/tmp/a").map(Path::to_owned).collect::<Vec<_>>();
        assert_eq!(
            found("--in=/tmp/a/b.json,-I/tmp/a file:///tmp/a/c"),
            ["/tmp/a/b.json", "/tmp/a", "/tmp/a/c"].map(Path::new)
        );
        assert!(found("/var/tmp/a x/tmp/a /tmp/ab /tmp/a.b http://host/tmp/a").is_empty());
        assert_eq!(paths_below(b"<root></root> </root/in", b"/root").collect::<Vec<_>>(), [Path::new("/root/in")]);
    }
}
