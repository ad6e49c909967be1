//! Patterns for the lines that a program was seen to wait at. They hold on any machine, for any user, in any folder.

use nix::unistd::{User, getuid};
use regex::Regex;

use crate::session::{host_name, propose_prompt};

/// Finds what in a line belongs to this machine or this session.
pub(super) struct Local(Regex);

impl Local {
    pub fn new(sandbox: &str) -> Self {
        let host = host_name();
        let account = User::from_uid(getuid()).ok().flatten().map(|user| user.name).unwrap_or_default();
        Self::naming(sandbox, &[&host, host.split('.').next().unwrap_or_default(), &account, "tester"])
    }

    fn naming(sandbox: &str, names: &[&str]) -> Self {
        let names: Vec<_> = names.iter().filter(|name| !name.is_empty()).map(|name| regex::escape(name)).collect();
        // A prompt may shorten the folder to its last name, or each other name to a letter.
        let folder = format!(r"{}[\w/]*|(?:[~/][\w~/.…-]*)?\bdata\b|~", regex::escape(sandbox));
        Self(Regex::new(&format!(r"(?<folder>{folder})|\b(?:{})\b", names.join("|"))).expect("a valid regex"))
    }

    /// `line` without any of that.
    pub fn left_out_of(&self, line: &str) -> String {
        self.0.replace_all(line, "").into_owned()
    }

    pub fn prompt(&self, line: &str) -> String {
        let pattern = self.open_pattern(line);
        // A shell's last mark tells root from other users.
        let marked = [r"\# ", r"\$ ", "% "].iter().find_map(|mark| pattern.strip_suffix(mark));
        match marked {
            Some(start) if self.0.is_match(line) => format!("{start}[#$%>] $"),
            _ => pattern + "$",
        }
    }

    /// For `line`, which stood in the middle of a command, at any depth of indentation.
    pub fn continuation(&self, line: &str, prompt: &str) -> String {
        let text = line.trim();
        let before = if line.starts_with(' ') { " *" } else { "" };
        let after = if line.ends_with(' ') { " +" } else { "" };
        if text.is_empty() {
            return "^ +$".to_owned();
        }
        // What stands before the dots often tells what was left open.
        if let Some(dots) = line.find("...").filter(|dots| *dots > 0) {
            return format!("{}{after}$", self.open_pattern(line[dots..].trim_end()));
        }
        let pattern = self.with_any_mark(text, prompt.trim()).unwrap_or_else(|| self.open_pattern(text));
        // There may be more dots for each level.
        format!("^{before}{}{after}$", pattern.replace(r"\.\.\.", r"\.{3,}"))
    }

    /// If `text` is `prompt` with one mark changed, that tells what was left open, and may be any other.
    fn with_any_mark(&self, text: &str, prompt: &str) -> Option<String> {
        let pairs = text.char_indices().zip(prompt.chars());
        let changed: Vec<_> = pairs.filter(|((_, own), usual)| own != usual && !own.is_ascii_digit()).collect();
        let [((at, own), usual)] = changed[..] else { return None };
        let is_mark = own.is_ascii_punctuation() && usual.is_ascii_punctuation();
        if !is_mark || text.len() != prompt.len() || !text[..at].contains(char::is_alphanumeric) {
            return None;
        }
        let other_marks = format!(r"[^\w\s{}]", self.open_pattern(&usual.to_string()));
        Some([self.open_pattern(&text[..at]), other_marks, self.open_pattern(&text[at + 1..])].concat())
    }

    /// With no anchor.
    fn open_pattern(&self, line: &str) -> String {
        let literal = |text: &str| propose_prompt(text).strip_suffix('$').unwrap_or_default().to_owned();
        let mut pattern = String::new();
        let mut copied = 0;
        for found in self.0.captures_iter(line) {
            let whole = found.get_match();
            pattern += &literal(&line[copied..whole.start()]);
            pattern += if found.name("folder").is_some() { ".*" } else { r"\S+" };
            copied = whole.end();
        }
        pattern + &literal(&line[copied..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn local() -> Local {
        Local::naming("/tmp/box1", &["mill.example", "mill", "ada"])
    }

    #[test]
    fn a_pattern_names_no_host_user_or_folder() {
        assert_eq!(local().prompt("ada@mill /t/b/data# "), r"\S+@\S+ .*[#$%>] $");
        assert_eq!(local().prompt("[mill.example:/tmp/box1/data]> "), r"\[\S+:.*\]> $");
        assert_eq!(local().prompt("adage 1# "), r"adage \d+\# $");
    }

    #[test]
    fn a_continuation_may_be_indented_and_may_tell_what_is_open() {
        let pattern = |line, prompt| local().continuation(line, prompt);
        assert_eq!(pattern("...     ", ">>> "), r"^\.{3,} +$");
        assert_eq!(pattern("(x1...> ", "sqlite> "), r"\.\.\.> +$");
        assert_eq!(pattern(" >", "(gdb) "), "^ *>$");
        assert_eq!(pattern("irb:002*   ", "irb:001> "), r"^irb:\d+[^\w\s>] +$");
    }
}
