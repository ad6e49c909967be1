//! Showing bytes from users and subjects as harmless text in which every difference can be seen.

use std::borrow::Cow;
use std::fmt::Write;

use bstr::ByteSlice;
use unicode_normalization::{UnicodeNormalization, is_nfc};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// `text` in Unicode's composed form, NFC. Tests are named so, since some systems store `é` as `e` and an accent.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect::<String>().into() }
}

/// One line of bytes as printable text. Control characters become their pictures (`␛`, `␍`, `␉`), and invalid
/// bytes and invisible characters become escapes.
pub fn visible(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    let mut shown = String::with_capacity(bytes.len());
    for chunk in ByteSlice::utf8_chunks(bytes) {
        for character in chunk.valid().chars() {
            push_visible(&mut shown, character);
        }
        for byte in chunk.invalid() {
            let _ = write!(shown, "\\x{byte:02x}");
        }
    }
    shown
}

/// As [`visible`], for text of several lines: line ends stay line ends.
pub fn visible_lines(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().split_str("\n").map(visible).collect::<Vec<_>>().join("\n")
}

/// A message of several lines as one line of harmless text.
pub fn one_line(message: &str) -> String {
    visible(message.replace('\n', " · "))
}

fn push_visible(shown: &mut String, character: char) {
    match character {
        '\0'..='\x1f' => shown.extend(char::from_u32(0x2400 + character as u32)),
        '\x7f' => shown.push('␡'),
        '\u{80}'..='\u{a0}'
        | '\u{ad}'
        | '\u{2000}'..='\u{200f}'
        | '\u{2028}'..='\u{202f}'
        | '\u{205f}'..='\u{206f}'
        | '\u{feff}'
        | '\u{fff9}'..='\u{fffb}'
        | '\u{fffe}'..='\u{ffff}' => shown.extend(character.escape_unicode()),
        _ => shown.push(character),
    }
}

/// At most `columns` columns of `text`, ending in `…` if some was cut.
pub fn shortened(text: &str, columns: usize) -> String {
    let mut used = 0;
    let mut fits_with_ellipsis = 0;
    for (offset, character) in text.char_indices() {
        used += character.width().unwrap_or(0);
        if used > columns {
            return format!("{}…", &text[..fits_with_ellipsis]);
        }
        if used < columns {
            fits_with_ellipsis = offset + character.len_utf8();
        }
    }
    text.to_owned()
}

/// At most `columns` columns of a name, with `…` in place of its middle. Names mostly differ at their ends.
pub fn shortened_in_middle(name: &str, columns: usize) -> String {
    if name.width() <= columns {
        return name.to_owned();
    }
    let start = shortened(name, columns.div_ceil(2));
    let mut room = columns.saturating_sub(start.width());
    let mut end = name.len();
    for (offset, character) in name.char_indices().rev() {
        let Some(left) = room.checked_sub(character.width().unwrap_or(0)) else { break };
        room = left;
        end = offset;
    }
    start + &name[end..]
}

/// `a, b, c and 4 more`
pub fn listed(names: &[impl AsRef<str>]) -> String {
    const MOST: usize = 3;
    let shown = names.iter().take(MOST).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > MOST { format!("{shown} and {} more", names.len() - MOST) } else { shown }
}

/// `1 test`, `2 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_reaches_the_terminal_raw() {
        assert_eq!(visible(b"\x1b[31m\xff\t\r\xc2\x9b"), "␛[31m\\xff␉␍\\u{9b}");
        assert_eq!(visible("a\u{202e}b 日本"), "a\\u{202e}b 日本");
    }

    #[test]
    fn shortening_counts_columns() {
        assert_eq!(shortened("日本語です", 6), "日本…");
        assert_eq!(shortened("abc", 3), "abc");
        assert_eq!(shortened_in_middle("navy/build-cutter.gr", 13), "navy/b…ter.gr");
    }
}
