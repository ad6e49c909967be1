//! Where the characters of a password are that password.
//!
//! A short one is also a part of other words and numbers. A stand-in there would hide nothing, and would give the
//! password away: `la{password}` can only be `latest`.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::model::User;

/// From this many bytes on, a password is found anywhere.
const ANYWHERE: usize = 6;
/// A shorter one is in any binary data by chance.
pub(super) const IN_BINARY: usize = 3;
/// A number with fewer digits is found only where the text calls it a password.
const UNANNOUNCED_DIGITS: usize = 3;
/// How far back an escape sequence or an announcement can start.
const CONTEXT: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Text,
    /// Its fields need have nothing between them.
    Binary,
}

impl Form {
    pub fn of(bytes: &[u8]) -> Self {
        if bytes.contains(&0) { Self::Binary } else { Self::Text }
    }
}

/// Where the password of `user` starts in `bytes`.
pub(super) fn starts<'a>(bytes: &'a [u8], user: &'a User, form: Form) -> impl Iterator<Item = usize> {
    let password = user.password.as_bytes();
    // One with no owner has just been typed at a prompt that asked for it.
    let is_small_number =
        password.len() < UNANNOUNCED_DIGITS && password.iter().all(u8::is_ascii_digit) && !user.name.is_empty();
    bytes.find_iter(password).filter(move |&start| {
        if password.len() >= ANYWHERE || (form == Form::Binary && password.len() >= IN_BINARY) {
            return true;
        }
        let before = &bytes[start.saturating_sub(CONTEXT)..start];
        let after = &bytes[start + password.len()..];
        let needs_announcement = is_small_number || form == Form::Binary;
        stands_alone(before, password, after) && (!needs_announcement || is_announced(before, &user.name))
    })
}

fn stands_alone(before: &[u8], password: &[u8], after: &[u8]) -> bool {
    /// A colour, or an escape as C and JSON write it.
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:\x1b\[[0-9;?]*[A-Za-z]|\x1b\(B|\\[nrt])\z").expect("a valid regex"));
    let is_in_word = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    let goes_on_before = is_in_word(password.first()) && is_in_word(before.last()) && !ESCAPE.is_match(before);
    let goes_on_after = is_in_word(password.last()) && is_in_word(after.first());
    let is_in_decimal = password.iter().all(u8::is_ascii_digit)
        && (matches!(before, [.., b'0'..=b'9', b'.']) || matches!(after, [b'.', b'0'..=b'9', ..]));
    !goes_on_before && !goes_on_after && !is_in_decimal
}

/// Whether `before` ends as in `password is `, `"pin": "` or `bob:`.
fn is_announced(before: &[u8], name: &str) -> bool {
    static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
        let words = "password|passwd|passphrase|passcode|(?:^|[^a-z])(?:pass|pwd?|pin|secret)";
        Regex::new(&format!(r"(?i-u)(?:{words})(?: is| was)?[^a-z0-9\n]{{1,4}}\z")).expect("a valid regex")
    });
    let follows_name = matches!(before, [rest @ .., b':' | b'/'] if !name.is_empty() && rest.ends_with_str(name));
    follows_name || ANNOUNCEMENT.is_match(before)
}
