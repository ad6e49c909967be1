//! `gristmill record`

use std::io::{IsTerminal, Write};
use std::sync::Arc;

use bstr::ByteSlice;
use clap::Args;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use serde_json::json;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::context::{Interrupts, Invocation, tell, until_interrupted};
use crate::model::text::{visible, visible_lines};
use crate::model::{ClientKind, Context, Input, Problem, Result, Trouble, key_named, keys_in, size_in};
use crate::report::transcript::{LineRole, TranscriptReader};
use crate::report::{self, Status};
use crate::run::record::{AS_LONG_AS_IT_TAKES, News, Order, Recorder, Recording, Replay, State, screen_lines};
use crate::session::{Live, Waiting, propose_prompt};
use crate::terminal::Screen;
use crate::workspace::config::Prompt;
use crate::workspace::{Edit, Kind, Workspace, regex_in, says_together};

/// Sends the lines of standard input to a version, saves them as grains and a test, and replays that once
///
/// Each command, with the answers to its questions, becomes a grain. The line `#@ key: ctrl-c` sends a key,
/// `#@ user: NAME` logs in as another user, and `#@ followup` or `#@ prompt` adds a line that no pattern matches
/// to gristmill.toml. After `#@ clients: together` each user's client stays open, and a command that blocks is left so
/// while other users go on. Where the client is a command, the lines are shell: a command of several lines is one grain, and
/// only `#@ user:` applies. For a screen, the lines are keys in Vim's notation, `#@ wait:` and `#@ resize:` apply, and a
/// blank line ends a grain.
/// Exits with 1 if the replay does not match the recording.
#[derive(Args)]
pub(super) struct Record {
    /// The name of the test, and of the folder of its grains
    name: String,
    /// The version to record on [default: the last but one that is listed]
    #[arg(long, value_name = "V")]
    version: Option<String>,
    /// Who logs in first [default: the default user]
    #[arg(long, value_name = "U")]
    user: Option<String>,
    /// Add each question that no pattern matches to `client.followups`
    #[arg(long)]
    add_followups: bool,
}

/// Prints the transcript on standard error as it grows.
struct Echo {
    printed: String,
    /// Whether the tester's terminal shows the scripts of a command already.
    leaves_out_scripts: bool,
}

impl Echo {
    /// The last line is printed only once it has `settled`: until then it may be an echo that is half drawn.
    fn catch_up(&mut self, live: &Live, settled: bool) {
        let mut lines = screen_lines(&live.text());
        if self.leaves_out_scripts {
            let mut reader = TranscriptReader::default();
            lines.retain(|line| reader.read(line.as_bytes()).role != LineRole::Script);
        }
        let mut text = lines.join("\n");
        text.truncate(if settled { text.len() } else { line_start(&text, text.len()) });
        if self.printed.starts_with(&text) {
            return;
        }
        let fresh = text.strip_prefix(&self.printed).map_or_else(|| format!("\n{}", self.unseen(&text)), str::to_owned);
        let _ = write!(std::io::stderr(), "{fresh}");
        self.printed = text;
    }

    /// A shell on pipes shows no prompt of its own.
    fn prompt(state: &State) {
        let prompt = match state {
            State::Ready => "$ ",
            State::Continuing(_) => "> ",
            _ => "",
        };
        let _ = write!(std::io::stderr(), "{prompt}");
    }

    /// The lines from the first that has changed. Once the window forgets its start that is all of them, so it is cut.
    fn unseen<'t>(&self, text: &'t str) -> &'t str {
        const MOST: usize = 4096;
        let same = text.bytes().zip(self.printed.bytes()).take_while(|(new, old)| new == old).count();
        &text[line_start(text, same.max(text.len().saturating_sub(MOST)))..]
    }
}

/// While it lives, the tester's terminal does not show what is typed. It holds the modes to go back to.
struct UnseenTyping(Termios);

impl UnseenTyping {
    fn begin() -> Option<Self> {
        let modes = tcgetattr(std::io::stdin()).ok()?;
        let mut muted = modes.clone();
        muted.local_modes.remove(LocalModes::ECHO);
        tcsetattr(std::io::stdin(), OptionalActions::Now, &muted).ok().map(|()| Self(modes))
    }
}

impl Drop for UnseenTyping {
    fn drop(&mut self) {
        let _ = tcsetattr(std::io::stdin(), OptionalActions::Now, &self.0);
    }
}

fn line_start(text: &str, at: usize) -> usize {
    text.as_bytes()[..at].rfind_byte(b'\n').map_or(0, |newline| newline + 1)
}

impl Record {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        let workspace = invocation.workspace()?;
        Trouble::unless_empty(workspace.config_problems.clone())?;
        let name = workspace.free_name(Kind::Test, &self.name)?;
        let version = self.version.clone().or(workspace.config.default_versions().into_iter().next());
        let version = version.ok_or_else(|| Problem::new("no version was named").hint("add `--version V`"))?;
        if self.add_followups && is_command(&workspace) {
            return Err(no_terminal("--add-followups").into());
        }
        let mut recording = Recording::default();
        let ended = self.record(&workspace, &version, &mut recording).await;
        tell("");
        for take in &recording.takes {
            if let Some(why) = take.objection().or(take.mistake()) {
                tell(&format!("left out `{}`: {why}", visible(&take.name)));
            }
        }
        let ended = match ended {
            Ok(Status::Interrupted) => return Ok(Status::Interrupted),
            Err(trouble) if recording.kept().next().is_none() => return Err(trouble),
            ended => ended.inspect_err(|trouble| tell(&report::render_trouble(trouble))),
        };
        let edit = workspace.edit(|current| recording.edit(current, &name))?;
        until_interrupted(async {
            let replay = recording.replay(&invocation.workspace()?, &version, &name).await?;
            print(invocation, (&name, &edit.summary), &recording, &replay)?;
            Ok(match ended {
                Err(_) => Status::Trouble,
                Ok(_) if replay.matched() => Status::Clean,
                Ok(_) => Status::Differences,
            })
        })
        .await
    }

    async fn record(&self, workspace: &Arc<Workspace>, version: &str, recording: &mut Recording) -> Result<Status> {
        let is_by_hand = std::io::stdin().is_terminal();
        let is_command = is_command(workspace);
        if is_by_hand && is_command {
            tell("Type shell commands. Ctrl-C interrupts or drops one, and Ctrl-D saves.");
        } else if is_by_hand && is_screen(workspace) {
            tell("Type lines of keys, such as `ihello<Esc>`. A blank line ends a grain, and Ctrl-D saves.");
        } else if is_by_hand {
            tell("Type commands. Ctrl-C goes to the program, and Ctrl-D saves.");
        }
        let timeout = if is_by_hand { AS_LONG_AS_IT_TAKES } else { workspace.config.recipe.client.timeout };
        let (live, user) = (Live::default(), self.user.clone());
        let recorder =
            Recorder { workspace: Arc::clone(workspace), version: version.into(), user, timeout, live: live.clone() };
        let ((orders, taken), (reporter, mut news)) = (unbounded_channel(), unbounded_channel());
        let mut session = std::pin::pin!(recorder.run(taken, move |news| drop(reporter.send(news))));
        let (mut interrupts, mut unseen) = (Interrupts::new()?, None);
        let mut lines = standard_input();
        let mut echo = Echo { printed: String::new(), leaves_out_scripts: is_by_hand && is_command };
        let mut state = State::Starting;
        let (mut is_reading, mut unanswered, mut ended, mut refused) = (true, 0_usize, None, None);
        let mut orders = Some(orders);
        loop {
            let mut order = None;
            tokio::select! {
                biased;
                Some(news) = news.recv() => match news {
                    News::Built(output) => tell(visible_lines(output).trim_end()),
                    News::Printed => echo.catch_up(&live, false),
                    News::LoggedIn(_) => show_screen(live.opening().as_ref().and_then(|it| it.banner.first()?.screen())),
                    News::Together => recording.is_together = true,
                    News::Said(said) => {
                        unanswered = unanswered.saturating_sub(1);
                        show_screen(said.screen());
                        recording.add(*said);
                    }
                    News::Became(new) => {
                        state = new;
                        unseen = state.wants_secret().then(|| unseen.take().or_else(UnseenTyping::begin)).flatten();
                        echo.catch_up(&live, is_by_hand && state != State::Busy);
                        if is_by_hand && is_command {
                            Echo::prompt(&state);
                        }
                        if is_by_hand && state == State::Blocked {
                            tell("`#@ user: NAME` goes on as another user meanwhile.");
                        }
                        match question(&state) {
                            Some(line) if self.add_followups => order = Some(add_followup(workspace, line)),
                            Some(_) if is_by_hand => tell("\nNo pattern matches this. `#@ followup` or `#@ prompt` adds it."),
                            _ => {}
                        }
                    }
                },
                () = std::future::ready(()), if ended.is_some() => break,
                result = &mut session => ended = Some(result),
                is_ctrl_c = interrupts.next_is_ctrl_c() => {
                    if !(is_ctrl_c && is_by_hand && is_reading) {
                        return Ok(Status::Interrupted);
                    }
                    if is_command {
                        // The terminal has shown ^C, with no line end.
                        tell("");
                    }
                    order = Some(key_named("ctrl-c").map(Order::Interrupt).map_err(Trouble::from));
                },
                line = lines.recv(), if is_reading => match line {
                    Some(line) => {
                        // The tester's own terminal has shown it already.
                        if is_by_hand && !is_command && unseen.is_none() && let Ok(line) = &line && !line.starts_with("#@ ") {
                            echo.printed.extend([line, "\n"]);
                        }
                        order = Some(line.and_then(|line| order_for(&line, workspace, version, &state)));
                    }
                    None => is_reading = false,
                },
            }
            match order {
                Some(Ok(order)) => {
                    unanswered += usize::from(matches!(order, Order::Send(_)));
                    if let Some(orders) = &orders {
                        drop(orders.send(order.clone()));
                    }
                }
                Some(Err(trouble)) if is_by_hand => tell(&report::render_trouble(&trouble)),
                Some(Err(trouble)) => (is_reading, refused) = (false, Some(trouble)),
                None => {}
            }
            // Until the last line has been answered, a follow-up may yet have to be ordered.
            orders.take_if(|_| !is_reading && (unanswered == 0 || !self.add_followups));
        }
        echo.catch_up(&live, true);
        refused.map_or(ended.unwrap_or(Ok(())), Err).map(|()| Status::Clean)
    }
}

fn is_command(workspace: &Workspace) -> bool {
    workspace.config.recipe.client.kind() == ClientKind::Command
}

fn is_screen(workspace: &Workspace) -> bool {
    workspace.config.recipe.client.kind() == ClientKind::Screen
}

fn show_screen(screen: Option<&Screen>) {
    if let Some(screen) = screen {
        tell(&format!("{}\n{}", "─".repeat(screen.columns.into()), visible_lines(screen.text().trim_end())));
    }
}

fn no_terminal(feature: &str) -> Problem {
    Problem::new(format!("a command has no terminal, and so no use for {feature}"))
}

fn question(state: &State) -> Option<&str> {
    if let State::Unmatched(line) = state { Some(line.as_str()).filter(|line| !line.is_empty()) } else { None }
}

fn add_followup(workspace: &Workspace, question: &str) -> Result<Order> {
    let pattern = propose_prompt(question);
    workspace.edit(|current| Edit::add_followup(current, &pattern))?;
    Ok(Order::Expect(Waiting::More, Prompt::new(&pattern)?))
}

fn order_for(line: &str, workspace: &Workspace, version: &str, state: &State) -> Result<Order> {
    let Some(directive) = line.strip_prefix("#@ ") else {
        if is_screen(workspace) && keys_in(line)?.is_empty() {
            return Ok(Order::NextGrain);
        }
        return Ok(Order::line(line)?);
    };
    let (name, value) = directive.split_once(':').unwrap_or((directive, ""));
    let none = || Problem::new("no unmatched prompt is showing").hint("in a script, use --add-followups");
    let showing = || question(state).ok_or_else(none);
    match name.trim() {
        name @ ("key" | "followup" | "prompt") if is_command(workspace) => {
            Err(no_terminal(&format!("`#@ {name}`")).into())
        }
        "key" => Ok(Order::Send(Input::Key(key_named(value.trim())?))),
        "wait" if is_screen(workspace) => Ok(Order::Send(Input::Wait(regex_in(value)?))),
        "resize" if is_screen(workspace) => Ok(Order::Send(Input::Resize(size_in(value)?))),
        "user" => Ok(Order::Become(workspace.user(Some(value.trim()))?.name)),
        "clients" if says_together(line) => Ok(workspace.check_clients_together().map(|()| Order::Together)?),
        "clients" => Err(Problem::new("`clients` can only be `together`").into()),
        "followup" => add_followup(workspace, showing()?),
        "prompt" => {
            let pattern = propose_prompt(showing()?);
            workspace.edit(|current| Edit::add_prompt(current, version, &pattern))?;
            Ok(Order::Expect(Waiting::Command, Prompt::new(&pattern)?))
        }
        other => Err(Problem::unknown("directive", other, ["key", "user", "clients", "followup", "prompt"]).into()),
    }
}

/// Read on a thread of its own, which nothing waits for.
fn standard_input() -> UnboundedReceiver<Result<String>> {
    let (sender, lines) = unbounded_channel();
    let read = move || {
        let mut lines = std::io::stdin().lines().map(|line| line.context("cannot read standard input"));
        lines.try_for_each(|line| sender.send(line)).ok()
    };
    std::thread::spawn(read);
    lines
}

fn print(invocation: &Invocation, (name, summary): (&str, &str), recording: &Recording, replay: &Replay) -> Result<()> {
    let grains: Vec<_> = recording.steps(name).into_iter().map(|(step, _)| step.grain).collect();
    let document = || {
        let mismatches: Vec<_> = replay.mismatches.iter().map(report::json::section).collect();
        json!({"test": name, "grains": grains, "matched": replay.matched(), "mismatches": mismatches, "ending": replay.ending, "idle": replay.is_idle})
    };
    invocation.print(document, |out| {
        writeln!(out, "{}:", visible(summary))?;
        grains.iter().try_for_each(|grain| writeln!(out, "  {}", visible(grain)))?;
        if replay.is_idle {
            writeln!(out, "! {}", Replay::IDLE_ADVICE)?;
        }
        if replay.matched() {
            return writeln!(out, "✓ The replay matched the recording.");
        }
        writeln!(out, "✗ The replay (+) did not match the recording (-).")?;
        report::text::sections(out, &replay.mismatches)?;
        replay.ending.iter().try_for_each(|ending| writeln!(out, "The replay ended: {}", visible_lines(ending)))?;
        writeln!(out, "{}", Replay::ADVICE)
    })
}
