//! A script that is one call of the subject, with nothing for a shell to work out.
//!
//! Starting a shell costs more than most tools do, so such a call is started without one, as `make` would start it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::pipes::Pipes;
use super::script::quoted;

/// Words that quoting alone makes, with input from a plain `echo` or from a file.
static LONE_CALL: LazyLock<Regex> = LazyLock::new(|| {
    const WORD: &str = r#"(?:[-+=:,./@%_0-9A-Za-z[^\x00-\x7f]]|'[^']*'|"[^"$`\\]*")+"#;
    let words = format!("{WORD}(?: +{WORD})*");
    let source = format!(r"\A(?:echo +(?<echoed>{words}) *\| *)?(?<call>{words})(?: +< *(?<file>{WORD}))? *\z");
    Regex::new(&source).expect("a valid regex")
});

#[derive(Debug, PartialEq, Eq)]
pub(super) struct LoneCall {
    pub arguments: Vec<String>,
    pub input: CallInput,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum CallInput {
    Nothing,
    Text(String),
    /// In the data directory.
    File(String),
}

impl LoneCall {
    /// None wherever a shell might do anything else with `script`. `corpus_file` is the value of `$file`, or empty.
    pub fn of(script: &str, name: &str, corpus_file: &str) -> Option<Self> {
        let script = &*with_file(script, corpus_file);
        if script.len() >= Pipes::SURE_ROOM || name == "echo" {
            return None;
        }
        let parts = LONE_CALL.captures(script)?;
        let rest = parts["call"].strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with(' '))?;
        let input = match (parts.name("echoed"), parts.name("file")) {
            (None, None) => CallInput::Nothing,
            (Some(words), None) => echoed(words.as_str())?,
            (None, Some(word)) => file(word.as_str(), corpus_file)?,
            (Some(_), Some(_)) => return None,
        };
        Some(Self { arguments: shlex::split(rest)?, input })
    }
}

/// `script` with `path` written out wherever `$file` stands by itself, with or without its quotes.
fn with_file<'a>(script: &'a str, path: &str) -> Cow<'a, str> {
    static QUOTES_OR_FILE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?<file>"\$file"|\$file\b)|'[^']*'|"[^"]*""#).expect("a valid regex"));
    if path.is_empty() {
        return script.into();
    }
    let replacement = |found: &Captures| found.name("file").map_or_else(|| found[0].to_owned(), |_| quoted(path));
    QUOTES_OR_FILE.replace_all(script, replacement)
}

fn echoed(words: &str) -> Option<CallInput> {
    let text = shlex::split(words)?.join(" ");
    // Shells disagree on these.
    let is_portable = !text.starts_with('-') && !text.contains(['\\', '\0']);
    is_portable.then(|| CallInput::Text(text + "\n"))
}

fn file(word: &str, corpus_file: &str) -> Option<CallInput> {
    let path = shlex::split(word)?.pop()?;
    if path == "/dev/null" {
        return Some(CallInput::Nothing);
    }
    (!path.starts_with('/') || path == corpus_file).then_some(CallInput::File(path))
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn anything_that_a_shell_would_work_out_needs_one() {
        let scripts = [
            "tool $x",
            "tool \"$x\"",
            "tool *",
            "tool ~",
            "tool {a,b}",
            "tool a # b",
            "tool a\ntool b",
            "tool a; tool b",
            "tool 3<file",
            "tool >file",
            "tool </dev/stdin",
            "tool | tool",
            "tools",
            "a=1 tool",
            "echo -n a | tool",
            "echo 'a\\n' | tool",
            "echo a || tool",
        ];
        for script in scripts {
            assert_eq!(LoneCall::of(script, "tool", ""), None, "{script}");
        }
    }

    #[test]
    fn a_corpus_file_needs_no_shell() {
        let path = "/data/a b;$x";
        let call = LoneCall::of(r#"tool '"$file"' --in="$file" < "$file""#, "tool", path).unwrap();
        assert_eq!(call.arguments, [r#""$file""#.to_owned(), format!("--in={path}")]);
        assert_eq!(call.input, CallInput::File(path.to_owned()));
        for script in [r#"tool "$file.out""#, "tool $files", r#"tool \"$file""#] {
            assert_eq!(LoneCall::of(script, "tool", path), None, "{script}");
        }
    }

    #[test]
    fn a_lone_call_gets_the_arguments_and_the_input_that_a_shell_would_give_it() {
        const PIECES: [&str; 16] =
            ["a", " ", " ", "'", "'", "\"", "''", "é", "\u{a0}", "=", "#", "\\", "$", "\n", "|", "\t"];
        let mut random = fastrand::Rng::with_seed(1);
        let mut words = || (0..random.usize(..7)).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<String>();
        let scripts = (0..20_000).map(|_| format!("echo {} | tool {}", words(), words()));
        let mut program =
            "tool() { for word; do printf '<%s>' \"$word\"; done; IFS= read -r line; echo \"$line\"; cat; }\n"
                .to_owned();
        let mut expected = String::new();
        let calls = scripts.filter_map(|script| Some((LoneCall::of(&script, "tool", "")?, script)));
        for (call, script) in calls.take(300) {
            let CallInput::Text(text) = call.input else { panic!("{script}") };
            expected.extend(call.arguments.iter().map(|word| format!("<{word}>")).chain([text]));
            program.push_str(&format!("{script}\n"));
        }
        let output = Command::new("sh").args(["-c", &program]).stdin(Stdio::null()).output().unwrap();
        assert!(expected.lines().count() >= 300);
        assert_eq!(String::from_utf8(output.stdout).unwrap(), expected);
    }
}
