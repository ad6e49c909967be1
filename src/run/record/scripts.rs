//! Recording a command: lines are gathered until the shell would take them as complete, and then run as one grain.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use bstr::ByteSlice;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{Desk, News, Order, Recorder, Said, State, naming};
use crate::model::{Context, Input, Problem, Result, User};
use crate::session::{Halt, Session};

impl Recorder {
    /// `subject` is the name by which scripts call it.
    pub(super) async fn run_scripts<'a>(
        &self,
        subject: &str,
        mut session: Session<'a>,
        users: &'a [Arc<User>],
        mut desk: Desk<'_>,
    ) -> Result<(), Halt> {
        let mut user = &*users[0];
        desk.attend(session.begin(), None).await?;
        (desk.tell)(News::LoggedIn(user.name.clone()));
        let mut lines: Vec<String> = Vec::new();
        loop {
            (desk.tell)(News::Became(if lines.is_empty() { State::Ready } else { State::Continuing(lines.clone()) }));
            match desk.next().await {
                None if lines.is_empty() => return Ok(()),
                None => return Err(Halt::Failed(cut_short().into())),
                Some(Order::Send(Input::Key(_))) => lines.clear(),
                Some(Order::Send(Input::Wait(_) | Input::Resize(_)) | Order::NextGrain) => {}
                Some(Order::Send(Input::Line(line))) if lines.is_empty() && does_nothing(&line) => {}
                Some(Order::Send(Input::Line(line))) => {
                    lines.push(line);
                    if is_complete(&lines.join("\n")).await? {
                        session.start_grain(user).await?;
                        let script = Script { lines: std::mem::take(&mut lines), subject, user };
                        self.run_script(script, &mut session, users, &mut desk).await?;
                    }
                }
                Some(Order::Become(name)) => {
                    user = self.user_named(&name, users)?;
                    (desk.tell)(News::LoggedIn(name));
                }
                Some(Order::Together) => {
                    self.workspace.check_clients_together().map_err(|it| Halt::Failed(it.into()))?;
                }
                Some(Order::Interrupt(_) | Order::Expect(..)) => unreachable!("these never wait"),
            }
        }
    }

    async fn run_script(
        &self,
        script: Script<'_>,
        session: &mut Session<'_>,
        users: &[Arc<User>],
        desk: &mut Desk<'_>,
    ) -> Result<(), Halt> {
        let text = script.lines.join("\n");
        let is_secret = self.hides(&text, &State::Ready, users);
        let stem = naming::for_script(&text, script.subject);
        let input = Input::Line(text);
        (desk.tell)(News::Became(State::Busy));
        let begun = Instant::now();
        let reply = desk.attend(session.say_by_hand(&input, &[], self.timeout), Some(&input)).await;
        let ending = if let Err(Halt::Ended(ending)) = &reply.waiting { Some(ending.clone()) } else { None };
        let is_interrupted = self.live.set_hurried(false);
        if is_interrupted {
            // The key has done its work.
            desk.waiting.pop_front();
        }
        let said = Said {
            stem,
            inputs: script.lines.into_iter().map(Input::Line).collect(),
            user: script.user.name.clone(),
            starts_grain: true,
            is_secret,
            is_interrupted,
            is_blocked: false,
            exchanges: reply.exchanges,
            elapsed: begun.elapsed(),
            ending,
            circumstances: session.circumstances(),
        };
        (desk.tell)(News::Said(Box::new(said)));
        reply.waiting.map(drop)
    }
}

struct Script<'a> {
    lines: Vec<String>,
    subject: &'a str,
    user: &'a User,
}

fn cut_short() -> Problem {
    Problem::new("the input ended in the middle of a command, which was not run")
        .hint("look for a quote, a here-document or a block that is never closed")
}

/// Whether `line` is blank or a comment.
fn does_nothing(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}

/// Whether a shell would run `script`, or reject it, without asking for another line.
async fn is_complete(script: &str) -> Result<bool> {
    let backslashes = script.len() - script.trim_end_matches('\\').len();
    if backslashes % 2 == 1 {
        return Ok(false);
    }
    let alone = syntax_error(format!("{script}\n")).await?;
    let with_stray_line = syntax_error(format!("{script}\n)\n")).await?;
    Ok(match alone {
        // The shell accepts a here-document that never ends, and the stray line is then part of it.
        None => with_stray_line.is_some(),
        // An error that no later line can mend reads the same whatever follows. So does bash's for an open quote.
        Some(error) => !error.contains_str("unexpected EOF") && with_stray_line == Some(error),
    })
}

/// What the shell has against `script`, of which it runs nothing.
async fn syntax_error(script: String) -> Result<Option<Vec<u8>>> {
    const FAILURE: &str = "cannot ask /bin/sh whether the command is complete";
    let mut command = Command::new("/bin/sh");
    command.arg("-n").env_clear().kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut shell = command.spawn().context(FAILURE)?;
    if let Some(mut input) = shell.stdin.take() {
        // It stops reading at the first error.
        let _ = input.write_all(script.as_bytes()).await;
    }
    let output = shell.wait_with_output().await.context(FAILURE)?;
    Ok((!output.status.success()).then_some(output.stderr))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_command_is_complete_when_the_shell_would_not_ask_for_more() {
        let unfinished = [
            "jq . <<EOF",
            "jq . <<'EOF'\n{} )",
            "jq '.a",
            "jq \".a\n.b",
            "jq . \\",
            "a; \\",
            "jq . |",
            "a &&",
            "if a",
            "if a; then\nb",
            "f() {",
            "f()",
            "for x in a b",
            "case x in",
            "(a",
            "echo $(a",
            "echo `a",
            "echo ${a",
            "cat <<A <<B\nA",
            "if a; then cat <<EOF\nfi",
        ];
        for script in unfinished {
            assert!(!is_complete(script).await.unwrap(), "{script}");
        }
        let whole = ["jq .", "jq . <<EOF\n{\nEOF", "jq '.a\n.b'", "echo \\\\", "a &", "f() {\na\n}", "a # it's"];
        let wrong = ["fi", "jq . )", "| jq", "echo >", "if a; then fi", "if a\ndone"];
        for script in whole.into_iter().chain(wrong) {
            assert!(is_complete(script).await.unwrap(), "{script}");
        }
    }
}
