//! Reading `[client]` in `gristmill.toml`.

use std::time::Duration;

use super::Section;
use super::config::{Client, Dialogue, Driver, LoginStep, Prompt, Screen, Sentinel, Shell};
use super::formats::parse_duration;
use super::read_config::{DEFAULT_TIMEOUT, prompt, template, timeout, words};
use super::read_rules::pattern;
use crate::model::{ClientKind, Problem, Words, key_named, keys_in, size_in};

const DEFAULT_LINGER: Duration = Duration::from_secs(2);
const DIALOGUE_KEYS: [&str; 9] =
    ["prompt", "followups", "login", "quit", "logout", "cancel", "unindent", "sentinel", "trust_prompt"];

pub(super) fn read_client(client: &mut Section) -> Client {
    let kind = client.parsed("kind", kind);
    let command = client.require("command").parsed("command", words);
    let driver = match kind {
        Some(ClientKind::Command) => read_command(client, command.as_ref()),
        Some(ClientKind::Screen) => Driver::Screen(read_screen(client)),
        _ => {
            // After a misspelt kind, a missing prompt would only mislead.
            if kind.is_some() || !client.has("kind") {
                client.require("prompt");
            }
            Driver::Dialogue(Box::new(read_dialogue(client)))
        }
    };
    Client {
        command: command.unwrap_or_default(),
        driver,
        timeout: timeout(client, DEFAULT_TIMEOUT),
        linger: client.parsed("linger", linger).unwrap_or(DEFAULT_LINGER),
    }
}

fn refuse_keys_of_commands(client: &mut Section) {
    client.refuse("name", || Problem::new("only a command has a `name`").hint("add `kind = \"command\"`"));
    client.refuse("shell", || Problem::new("only a command has a `shell`").hint("add `kind = \"command\"`"));
}

fn refuse_size(client: &mut Section) {
    client.refuse("size", || Problem::new("only a screen has a `size`").hint("set `kind = \"screen\"`"));
}

fn read_screen(client: &mut Section) -> Screen {
    refuse_keys_of_commands(client);
    for key in DIALOGUE_KEYS.into_iter().filter(|key| *key != "quit") {
        let problem = || Problem::new(format!("a screen has no prompt, and so no use for `{key}`"));
        client.refuse(key, || problem().hint("remove it, or remove `kind` for a dialogue"));
    }
    Screen {
        size: client.parsed("size", |text: String| size_in(&text)).unwrap_or_default(),
        quit: client.parsed("quit", |line: String| keys_in(&line).map(|_| line)),
    }
}

fn read_dialogue(client: &mut Section) -> Dialogue {
    refuse_keys_of_commands(client);
    refuse_size(client);
    let read_sentinel = |sentinel: &mut Section| {
        let send = sentinel.require("send").get("send");
        let expect = sentinel.require("expect").parsed("expect", pattern);
        Some(Sentinel { send: send?, expect: expect? })
    };
    Dialogue {
        prompt: client.parsed("prompt", prompt).unwrap_or_else(Prompt::never),
        followups: client.each("followups", prompt),
        login: client.tables("login", read_step),
        quit: client.get("quit"),
        logout: client.tables("logout", read_step),
        cancel: client.parsed("cancel", |name: String| key_named(&name)),
        unindent: client.parsed("unindent", |name: String| key_named(&name)),
        sentinel: client.optional_table("sentinel", read_sentinel).flatten(),
        trust_prompt: client.get("trust_prompt").unwrap_or(false),
    }
}

fn read_step(step: &mut Section) -> Option<LoginStep> {
    let expect = step.require("expect").parsed("expect", prompt);
    let send = step.require("send").parsed("send", template);
    Some(LoginStep { expect: expect?, send: send? })
}

fn read_command(client: &mut Section, command: Option<&Words>) -> Driver {
    for key in DIALOGUE_KEYS {
        let problem = || Problem::new(format!("a command has no terminal, and so no use for `{key}`"));
        client.refuse(key, || problem().hint("remove it, or remove `kind` for a dialogue"));
    }
    refuse_size(client);
    let mut name = client.parsed("name", checked_name);
    if let Some(command) = command.filter(|_| !client.has("name")) {
        match checked_name(command.program_name()) {
            Ok(own) => name = Some(own),
            Err(problem) => client.report("command", problem.hint("set `name` to what grains are to call it")),
        }
    }
    Driver::Command { name: name.unwrap_or_default(), shell: client.parsed("shell", shell).unwrap_or_default() }
}

fn shell(name: String) -> Result<Shell, Problem> {
    match name.as_str() {
        "sh" => Ok(Shell::Sh),
        "bash" => Ok(Shell::Bash),
        _ => Err(Problem::new(format!("unknown shell `{name}`")).hint("it is \"sh\" or \"bash\"")),
    }
}

/// A name that the shell takes for a command as it stands.
fn checked_name(name: String) -> Result<String, Problem> {
    const RESERVED: [&str; 13] =
        ["if", "then", "else", "elif", "fi", "do", "done", "case", "esac", "while", "until", "for", "in"];
    let is_plain = |character: char| character.is_alphanumeric() || "_-+.,@%".contains(character);
    if name.is_empty() || name.starts_with(['.', '-']) || !name.chars().all(is_plain) || RESERVED.contains(&&*name) {
        let problem = Problem::new(format!("a grain cannot call the subject `{name}`"));
        return Err(problem.hint("a name is letters, digits and `_-+.`, and no word of the shell's own"));
    }
    Ok(name)
}

fn kind(name: String) -> Result<ClientKind, Problem> {
    match name.as_str() {
        "dialogue" => Ok(ClientKind::Dialogue),
        "command" => Ok(ClientKind::Command),
        "screen" => Ok(ClientKind::Screen),
        _ => Err(Problem::new(format!("unknown kind `{name}`")).hint("it is \"dialogue\", \"command\" or \"screen\"")),
    }
}

fn linger(text: String) -> Result<Duration, Problem> {
    let is_zero = humantime::parse_duration(text.trim()).is_ok_and(|duration| duration.is_zero());
    if is_zero { Ok(Duration::ZERO) } else { parse_duration(&text) }
}
