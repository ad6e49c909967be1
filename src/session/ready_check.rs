//! Trying the command of `server.ready` until it succeeds.
//!
//! Each try starts a program, which takes the processor from the server. So a try waits until the server has stopped
//! computing, and the pauses between tries grow.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::keeper::Pid;
use super::secrets::secrets_of;
use super::shell::{ERRORS, OUTPUT, last_lines};
use super::system::SYSTEM;
use super::{Halt, Sandbox, Surroundings};
use crate::model::{Exit, ShellLine};

const FIRST_PAUSE: Duration = Duration::from_millis(4);
/// A server that never rests is tried this often too.
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// How often a server that computes is looked in on.
const BETWEEN_LOOKS: Duration = Duration::from_millis(2);
/// The statuses by which a shell says that it cannot run a command.
const CANNOT_RUN: [Exit; 2] = [Exit::Code(126), Exit::Code(127)];

pub(super) struct ReadyCheck {
    running: Option<Pid>,
    /// When the last try ended.
    idle_since: Instant,
    pause: Duration,
    failure: Option<String>,
}

impl ReadyCheck {
    pub fn new() -> Self {
        Self { running: None, idle_since: Instant::now(), pause: Duration::ZERO, failure: None }
    }

    /// Whether a try of `line` has succeeded. Starts the next one if that is due, and does not wait for it.
    pub async fn has_passed(
        &mut self,
        line: &ShellLine,
        server: &[Pid],
        sandbox: &mut Sandbox,
        surroundings: Surroundings<'_>,
    ) -> Result<bool, Halt> {
        let Some(pid) = self.running else {
            let idle = self.idle_since.elapsed();
            if idle >= LONGEST_PAUSE || (idle >= self.pause && !SYSTEM.any_busy(server)) {
                self.running = Some(sandbox.start_line(surroundings, line, "").await?);
            }
            return Ok(false);
        };
        let Some(exit) = sandbox.keeper.exit_of(pid) else { return Ok(false) };
        if exit == Exit::SUCCESS {
            return Ok(true);
        }
        let secrets = secrets_of(surroundings.setup, [surroundings.user]);
        let said = [OUTPUT, ERRORS].map(|name| last_lines(&sandbox.file(name), 3, &secrets)).join("\n");
        let failure = format!("`{}` {exit}\n{}", line.source, said.trim()).trim_end().to_owned();
        if CANNOT_RUN.contains(&exit) {
            return Err(Halt::failed_start(format!("`server.ready` cannot be run: {failure}")));
        }
        self.failure = Some(failure);
        self.running = None;
        self.idle_since = Instant::now();
        self.pause = (self.pause * 3 / 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        Ok(false)
    }

    /// Returns when the next try may be due. The end of one that runs is heard from the keeper.
    pub async fn next_look(&self) {
        if self.running.is_some() {
            return std::future::pending().await;
        }
        sleep(BETWEEN_LOOKS).await;
        sleep_until(self.idle_since + self.pause).await;
    }

    /// What to add to the message that the server was not ready.
    pub fn last_failure(&self) -> String {
        match (&self.failure, self.running) {
            (Some(failure), _) => format!(": {failure}"),
            (None, Some(_)) => ": the command of `server.ready` did not end".to_owned(),
            (None, None) => String::new(),
        }
    }
}
