//! The few short sessions in which one version shows how it is spoken to.

use std::sync::Arc;
use std::time::Duration;

use crate::model::{
    Ending, Exchange, Grain, Input, Observation, Problem, Result, Sent, Stage, Step, Template, User, key_named, text,
};
use crate::run::Engine;
use crate::session::{Pace, SessionPlan, Setup, Watching, observe};
use crate::subject::Subject;
use crate::terminal::{is_full_screen, line_at_cursor};
use crate::workspace::config::{Dialogue, Driver, Prompt};

/// Any unfinished line. The session also checks that the subject waits for input there.
pub(super) const ANY_PROMPT: &str = r"\S.*$|^ +$";
/// Most languages take this for the start of something, and the rest for a harmless mistake.
const UNFINISHED: &str = "(";
const LONGEST_ANSWER: Duration = Duration::from_secs(3);

pub(super) struct Trial<'a> {
    pub engine: &'a Engine,
    pub subject: &'a Subject,
}

/// How a program is ended.
#[derive(Clone, Debug, Default)]
pub(super) struct WayOut {
    /// A line to send, in place of the end of input.
    pub quit: Option<String>,
    pub question: Option<Question>,
}

#[derive(Clone, Debug)]
pub(super) struct Question {
    pub line: String,
    pub answer: &'static str,
}

/// What a program showed after a line that left something open.
#[derive(Clone, Debug)]
pub(super) struct Continuation {
    pub line: String,
    /// Whether it printed any lines first, such as a complaint.
    pub follows_output: bool,
}

impl Trial<'_> {
    /// Whether the program takes over the whole window, on a terminal that lets it.
    pub async fn is_full_screen(&self) -> Result<bool> {
        // A screen may have nothing before its cursor.
        let mut setup = self.setup_with("$", None)?;
        setup.recipe.env.insert("TERM".to_owned(), Template::literal("xterm-256color"));
        let seen = self.session(&setup, Vec::new()).await?;
        if is_full_screen(&output_of(&seen.banner)) {
            return Ok(true);
        }
        // It is not waited for in vain a second time.
        if seen.ending.is_timeout() {
            self.started(seen)?;
        }
        Ok(false)
    }

    /// Starts the program, and gives it the end of input.
    pub async fn start(&self) -> Result<Observation> {
        self.started(self.session(&self.subject.setup, Vec::new()).await?)
    }

    pub async fn continuation(&self) -> Result<Option<Continuation>> {
        let seen = self.converse(vec![Input::Line(UNFINISHED.to_owned())]).await?;
        let exchanges = &seen.grains[0].exchanges;
        let answer =
            exchanges.first().and_then(Exchange::printed).filter(|_| seen.ending.stage() != Some(Stage::Grain(0)));
        Ok(answer.map(|answer| Continuation {
            line: last_line(&[&seen.banner[..], &exchanges[..1]].concat()),
            follows_output: answer.answer().contains(&b'\n'),
        }))
    }

    /// `first` is what came of [`Self::start`].
    pub async fn way_out(&self, first: &Observation, is_prompt: impl Fn(&str) -> bool) -> Result<WayOut> {
        if has_exited(first) {
            return Ok(WayOut::default());
        }
        let line = last_line(&first.farewell);
        if !line.trim().is_empty() && !is_prompt(&line) {
            // To any other question, such as whether to save, the harmless answer is no.
            let asks_if_sure = ["exit", "quit", "leave", "sure"].iter().any(|word| line.to_lowercase().contains(word));
            for answer in if asks_if_sure { ["y", "n"] } else { ["n", "y"] } {
                let inputs = vec![Input::Key(key_named("ctrl-d")?), Input::Line(answer.to_owned())];
                if has_exited(&self.converse(inputs).await?) {
                    return Ok(WayOut { quit: None, question: Some(Question { line, answer }) });
                }
            }
        }
        for quit in ["quit", "exit"] {
            if has_exited(&self.converse(vec![Input::Line(quit.to_owned())]).await?) {
                return Ok(WayOut { quit: Some(quit.to_owned()), question: None });
            }
        }
        // A blank line brings the prompt again, at which Gristmill hangs up.
        Ok(WayOut { quit: (!is_prompt(&line)).then(String::new), question: None })
    }

    /// Sends `inputs`, and hangs up if the program is still there.
    async fn converse(&self, inputs: Vec<Input>) -> Result<Observation> {
        // The follow-up starts a line earlier, and so wins wherever there is a line before, as after any echo.
        let setup = self.setup_with(ANY_PROMPT, Some(&format!(r"\n.*(?:{ANY_PROMPT})")))?;
        let grain = Grain { inputs, timeout: Some(LONGEST_ANSWER), ..Grain::default() };
        self.session(&setup, vec![Step::new(Arc::new(grain), Arc::default())]).await
    }

    fn setup_with(&self, prompt: &str, followup: Option<&str>) -> Result<Setup> {
        let mut setup = Setup::clone(&self.subject.setup);
        setup.recipe.client.linger = Duration::ZERO;
        if let Driver::Dialogue(dialogue) = &mut setup.recipe.client.driver {
            let followups = Vec::from_iter(followup.map(Prompt::new).transpose()?);
            **dialogue = Dialogue { prompt: Prompt::new(prompt)?, followups, unindent: None, ..*dialogue.clone() };
        }
        Ok(setup)
    }

    async fn session(&self, setup: &Setup, steps: Vec<Step>) -> Result<Observation> {
        let Engine { pool, files, store, .. } = self.engine;
        let start = self.subject.start(0, pool, files).await?;
        let mut sandbox = pool.lease(setup, Some(&start), Pace::Crowded, Watching::Off).await?;
        let plan = SessionPlan { setup, start: &start, store, user: &User::default(), steps: &steps, live: None };
        observe(&mut sandbox, plan).await
    }

    fn started(&self, seen: Observation) -> Result<Observation> {
        let Ending::FailedToStart { reason, .. } = &seen.ending else { return Ok(seen) };
        let hint =
            "a tool with no prompt of its own takes the preset `cli`, and a client of a server the preset `server`";
        Err(Problem::new(format!("version `{}` did not start: {reason}", self.subject.name())).hint(hint).into())
    }
}

/// Whether it ended of its own accord, at the last thing that it was sent.
fn has_exited(seen: &Observation) -> bool {
    let was_hung_up = seen.farewell.iter().any(|exchange| matches!(exchange.sent, Sent::Note(_)));
    match &seen.ending {
        Ending::Finished => seen.grains.is_empty() && !was_hung_up,
        Ending::Signalled { .. } => seen.grains.is_empty(),
        ending => matches!(ending, Ending::Exited { .. }),
    }
}

fn output_of(exchanges: &[Exchange]) -> Vec<u8> {
    bstr::concat(exchanges.iter().filter_map(Exchange::printed).map(|printed| &printed.bytes))
}

/// What stands before the cursor after `exchanges`.
pub(super) fn last_line(exchanges: &[Exchange]) -> String {
    text::visible(line_at_cursor(&output_of(exchanges)))
}
