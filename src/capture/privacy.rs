//! Keeping what is the tester's own out of grains and reports.

use std::path::Path;

use bstr::ByteSlice;
use regex::bytes::{NoExpand, Regex};

use super::call::bytes_of;
use super::cause::Cause;
use super::mentions::{paths_below, without_climbing};
use super::variables::Variables;
use super::zones::{Zone, Zones};
use crate::inputs::as_path;
use crate::model::Secrets;
use crate::session::homes;

/// A variable with one of these in its name is taken to hold a secret, however plain its value looks.
const SECRET_WORDS: [&str; 9] = ["TOKEN", "SECRET", "PASS", "KEY", "CREDENTIAL", "AUTH", "PRIVATE", "COOKIE", "PIN"];
/// These describe the terminal, the language or the machine, and a suite may well have the same text of its own.
const PUBLIC_NAMES: [&str; 8] = ["TERM", "COLORTERM", "LANG", "LC_", "TZ", "HOSTTYPE", "MACHTYPE", "OSTYPE"];

const SHORTEST_SECRET: usize = 6;

pub(super) struct Privacy {
    /// The tester's variables whose values could be secrets, the longest first.
    variables: Vec<PrivateVariable>,
    passwords: Secrets,
}

struct PrivateVariable {
    name: String,
    /// For its value, or for a part of it that is a secret by itself.
    pattern: Regex,
}

impl Privacy {
    pub fn new(testers: &Variables, passwords: Secrets) -> Self {
        let mut private: Vec<_> =
            testers.iter().filter(|(name, value)| could_be_secret(&name.to_str_lossy(), value)).collect();
        private.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        let mut variables = Vec::new();
        for (name, value) in private {
            let name = name.to_str_lossy().into_owned();
            variables.extend(
                parts_of(&name, value)
                    .into_iter()
                    .map(|part| PrivateVariable { name: name.clone(), pattern: pattern_for(part) }),
            );
        }
        Self { variables, passwords }
    }

    /// Fails if `bytes` hold a secret.
    pub fn check(&self, bytes: &[u8]) -> Result<(), Cause> {
        if self.passwords.hide(bytes) != bytes {
            return Err(Cause::Password);
        }
        match self.variables.iter().find(|variable| variable.pattern.is_match(bytes)) {
            Some(variable) => Err(Cause::TestersVariable(variable.name.clone())),
            None => Ok(()),
        }
    }

    /// With the name of each variable in the place of its value, and stand-ins for passwords.
    pub fn hide(&self, bytes: &[u8]) -> Vec<u8> {
        self.hide_variables(&self.passwords.hide(bytes))
    }

    pub fn hide_variables(&self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        for variable in &self.variables {
            let name = format!("${}", variable.name);
            bytes = variable.pattern.replace_all(&bytes, NoExpand(name.as_bytes())).into_owned();
        }
        bytes
    }
}

/// A short or a plain value is also found in text that has nothing to do with it.
fn could_be_secret(name: &str, value: &[u8]) -> bool {
    let is_path = value.split_str(":").any(|item| item.starts_with(b"/") && as_path(item).exists());
    let is_url = value.contains_str("://");
    if PUBLIC_NAMES.iter().any(|start| name.starts_with(start)) || (is_path && !is_url) {
        return false;
    }
    if has_secret_name(name) {
        return value.len() >= SHORTEST_SECRET;
    }
    has_secret_form(value)
}

fn has_secret_name(name: &str) -> bool {
    let name = name.to_uppercase();
    SECRET_WORDS.iter().any(|word| name.contains(word)) && !name.contains("AUTHOR_")
}

fn has_secret_form(value: &[u8]) -> bool {
    let is_mixed = value.iter().any(u8::is_ascii_digit) && value.iter().any(u8::is_ascii_alphabetic);
    value.len() >= if is_mixed { 8 } else { 16 }
}

/// The value, the password of a URL, and under a secret's name such pieces as the lines of a key.
fn parts_of<'a>(name: &str, value: &'a [u8]) -> Vec<&'a [u8]> {
    let mut parts = vec![value];
    let login = value.split_once_str("://").and_then(|(_, rest)| rest.rsplit_once_str("@"));
    let password = login.and_then(|(login, _)| login.split_once_str(":")).map(|(_, password)| password);
    parts.extend(password.filter(|password| password.len() >= SHORTEST_SECRET));
    if has_secret_name(name) {
        let pieces = value.split(|byte| byte.is_ascii_whitespace() || b":;,\"".contains(byte));
        parts.extend(pieces.filter(|piece| piece.len() < value.len() && has_secret_form(piece)));
    }
    parts
}

/// Matches `value`, also where its marks are escaped as in a URL, a quoted string or HTML.
fn pattern_for(value: &[u8]) -> Regex {
    // Its start is enough to know it by, and keeps the regex small.
    const LONGEST: usize = 200;
    const ESCAPED: &str = r"%[[:xdigit:]]{2}|\\+(?:u[[:xdigit:]]{4}|[^0-9])|&#?\w+;";
    let byte = |byte: &u8| match byte {
        _ if byte.is_ascii_alphanumeric() => char::from(*byte).to_string(),
        b' ' => format!(r"(?:[ +]|{ESCAPED})"),
        _ => format!(r"(?:\x{byte:02x}|{ESCAPED})"),
    };
    let source: String = value.iter().take(LONGEST).map(byte).collect();
    Regex::new(&format!("(?s-u){source}")).expect("a valid regex")
}

/// Fails if `text` names a path in the tester's home that is neither the project's nor the version's.
pub(super) fn check_home(text: &[u8], zones: &Zones) -> Result<(), Cause> {
    let is_private = |path: &&Path| zones.zone_of(&without_climbing(path)) == Zone::Home;
    match homes().iter().find_map(|home| paths_below(text, bytes_of(home)).find(is_private)) {
        Some(path) => Err(Cause::NamesHome(bytes_of(path).into())),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_private_if_its_name_or_its_form_could_be_a_secrets() {
        for (name, value) in
            [("API_TOKEN", "sesame"), ("X", "a1b2c3d4"), ("DB", "pg://u:p@host/db"), ("KEY", "/Zm9vYg")]
        {
            assert!(could_be_secret(name, value.as_bytes()), "{name}");
        }
        for (name, value) in
            [("USE_AUTH", "true"), ("EDITOR", "emacsclient"), ("TERM", "xterm-256color"), ("P", "/usr/bin:/no/such")]
        {
            assert!(!could_be_secret(name, value.as_bytes()), "{name}");
        }
    }
}
