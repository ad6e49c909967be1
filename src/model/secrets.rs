//! Putting stand-ins such as `{password of bob}` in the place of passwords, and the passwords back in theirs.
//!
//! Nothing is lost by that, so two texts are equal with stand-ins exactly when they are equal without. To that end
//! `{password` gets a `\` after it wherever the text itself has that word.

mod occurrences;
mod on_screens;
mod packed;
mod revealed;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::{BString, ByteSlice, ByteVec};

use self::occurrences::Form;
pub use self::revealed::Revealed;
use super::{Hash, User};

/// How every stand-in starts.
const OPENING: &str = "{password";
const ESCAPED_OPENING: &str = "{password\\";

/// The passwords to hide.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Secrets(Arc<[Secret]>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Secret {
    user: User,
    /// Its stand-in, without the closing brace.
    label: String,
}

impl Secret {
    /// In binary data it tells the length, so that a database can be read by someone who lacks the password.
    fn stand_in(&self, form: Form) -> String {
        match form {
            Form::Text => format!("{}}}", self.label),
            Form::Binary => format!("{}, {} bytes}}", self.label, self.user.password.len()),
        }
    }
}

/// What takes the place of the bytes from some start up to `end`.
struct Replacement {
    end: usize,
    with: String,
}

impl Secrets {
    /// These and the passwords of `users`. The first of all is `{password}`, and each other names its owner.
    pub fn with<'a>(&self, users: impl IntoIterator<Item = &'a User>) -> Self {
        let mut secrets = self.0.to_vec();
        for user in users {
            if user.password.is_empty() || secrets.iter().any(|known| known.user.password == user.password) {
                continue;
            }
            let namesakes = secrets.iter().skip(1).filter(|known| known.user.name == user.name).count();
            let label = match namesakes {
                _ if secrets.is_empty() => OPENING.to_owned(),
                _ if user.name.is_empty() => format!("{OPENING} {}", secrets.len() + 1),
                0 => format!("{OPENING} of {}", user.name),
                _ => format!("{OPENING} {} of {}", namesakes + 1, user.name),
            };
            secrets.push(Secret { user: user.clone(), label });
        }
        Self(secrets.into())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those from whom [`Self::with`] makes the same again.
    pub fn users(&self) -> impl Iterator<Item = &User> {
        self.0.iter().map(|secret| &secret.user)
    }

    /// Changes whenever any stand-in would stand for something else.
    pub fn key(&self) -> Hash {
        Hash::of_value(&self.0.iter().map(|secret| (&secret.label, &secret.user.password)).collect::<Vec<_>>())
    }

    /// What a subject printed or wrote, with stand-ins.
    pub fn hide<'a>(&self, bytes: impl Into<Cow<'a, [u8]>>) -> Cow<'a, [u8]> {
        let bytes = bytes.into();
        if self.is_empty() {
            return bytes;
        }
        let repacked = packed::rewritten(&bytes, |content| self.hide_as(content.into(), Form::of(content)));
        let bytes = repacked.map_or(bytes, Cow::from);
        let form = Form::of(&bytes);
        self.hide_as(bytes, form)
    }

    /// `bytes` as they are hidden where they are a part of binary data.
    pub fn hide_as_binary<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.hide_as(bytes.into(), Form::Binary)
    }

    fn hide_as<'a>(&self, bytes: Cow<'a, [u8]>, form: Form) -> Cow<'a, [u8]> {
        let mut replacements = BTreeMap::new();
        self.replace_passwords(&bytes, form, &mut replacements);
        for start in bytes.find_iter(OPENING).take_while(|_| !self.is_empty()) {
            let escaped = Replacement { end: start + OPENING.len(), with: ESCAPED_OPENING.to_owned() };
            add_unless_overlapping(&mut replacements, start, escaped);
        }
        replaced(bytes, &replacements)
    }

    /// As [`Self::hide`] for a built-in view, which quotes texts and spells binary values in hex.
    pub fn hide_in_view(&self, text: Vec<u8>) -> Vec<u8> {
        let mut text = self.hide(text).into_owned();
        for secret in self.longest_first().filter(|secret| secret.user.password.len() >= occurrences::IN_BINARY) {
            let hex: String = secret.user.password.bytes().map(|byte| format!("{byte:02x}")).collect();
            let stand_in = format!("{}, in hex}}", secret.label);
            text = text.replace(&hex, &stand_in);
            let quoted = format!("{:?}", secret.user.password.as_bytes().as_bstr());
            let escaped = &quoted[1..quoted.len() - 1];
            if escaped != secret.user.password {
                text = text.replace(escaped, format!("{}, escaped}}", secret.label));
            }
        }
        text
    }

    /// For text that is only shown, and may hold stand-ins already.
    pub fn hide_in_message(&self, message: &str) -> String {
        let mut replacements = BTreeMap::new();
        for stand_in in self.0.iter().map(|secret| secret.stand_in(Form::Text)) {
            for (start, _) in message.match_indices(&stand_in) {
                let unchanged = Replacement { end: start + stand_in.len(), with: stand_in.clone() };
                add_unless_overlapping(&mut replacements, start, unchanged);
            }
        }
        self.replace_passwords(message.as_bytes(), Form::Text, &mut replacements);
        replaced(message.as_bytes().into(), &replacements).to_str_lossy().into_owned()
    }

    /// Hides each name in a path on its own, so that a folder is called the same in all that it holds.
    pub fn hide_path(&self, path: &[u8]) -> BString {
        let names = path.split_str("/").map(|name| if name == b"." { name.into() } else { self.hide(name) });
        bstr::join("/", names).into()
    }

    /// The inverse of [`Self::hide`] and [`Self::hide_path`], but for how a gzip file with a password is packed.
    pub fn reveal<'a>(&self, hidden: &'a [u8]) -> Cow<'a, [u8]> {
        let text = self.revealed(hidden).text;
        if self.is_empty() {
            return text;
        }
        packed::rewritten(&text, |content| self.revealed(content).text).map_or(text, Cow::from)
    }

    fn replace_passwords(&self, bytes: &[u8], form: Form, replacements: &mut BTreeMap<usize, Replacement>) {
        for secret in self.longest_first() {
            let stand_in = secret.stand_in(form);
            for start in occurrences::starts(bytes, &secret.user, form) {
                let replacement = Replacement { end: start + secret.user.password.len(), with: stand_in.clone() };
                add_unless_overlapping(replacements, start, replacement);
            }
        }
    }

    /// One password may hold another.
    fn longest_first(&self) -> impl Iterator<Item = &Secret> {
        let mut secrets: Vec<_> = self.0.iter().collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.user.password.len()));
        secrets.into_iter()
    }
}

fn add_unless_overlapping(replacements: &mut BTreeMap<usize, Replacement>, start: usize, replacement: Replacement) {
    if replacements.range(..replacement.end).next_back().is_none_or(|(_, earlier)| earlier.end <= start) {
        replacements.insert(start, replacement);
    }
}

fn replaced<'a>(bytes: Cow<'a, [u8]>, replacements: &BTreeMap<usize, Replacement>) -> Cow<'a, [u8]> {
    if replacements.is_empty() {
        return bytes;
    }
    let mut result = Vec::with_capacity(bytes.len());
    let mut copied = 0;
    for (start, replacement) in replacements {
        result.push_str(&bytes[copied..*start]);
        result.push_str(&replacement.with);
        copied = replacement.end;
    }
    result.push_str(&bytes[copied..]);
    result.into()
}
