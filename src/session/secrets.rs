//! Keeping passwords out of what is recorded.

use bstr::ByteSlice;

use crate::model::{Ending, Exchange, Observation, Output, Sent, Step, User};

const STAND_IN: &str = "{password}";

/// The passwords that are hidden wherever a subject prints them. A short one, such as `1`, is hidden only where it
/// is sent: elsewhere the same text is most likely something else, and is compared.
#[derive(Clone, Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    const SHORTEST: usize = 8;

    pub fn of(user: &User, steps: &[Step]) -> Self {
        let users = [user].into_iter().chain(steps.iter().map(|step| &*step.user));
        let mut passwords: Vec<_> = users.map(|user| &user.password).filter(|it| it.len() >= Self::SHORTEST).collect();
        passwords.sort_by_key(|password| (std::cmp::Reverse(password.len()), *password));
        passwords.dedup();
        Self(passwords.into_iter().cloned().collect())
    }

    pub fn add(&mut self, password: &str) {
        if self.0.iter().all(|known| known != password) {
            self.0.push(password.to_owned());
        }
    }

    pub fn scrub(&self, text: &mut Vec<u8>) {
        for password in &self.0 {
            if text.contains_str(password) {
                *text = text.replace(password, STAND_IN);
            }
        }
    }

    pub fn scrub_string(&self, text: &mut String) {
        for password in &self.0 {
            *text = text.replace(password, STAND_IN);
        }
    }

    pub fn scrub_observation(&self, observation: &mut Observation) {
        if self.0.is_empty() {
            return;
        }
        for exchange in observation.banner.iter_mut().chain(&mut observation.farewell) {
            self.scrub_exchange(exchange);
        }
        for grain in &mut observation.grains {
            for exchange in grain.handover.iter_mut().chain(&mut grain.exchanges) {
                self.scrub_exchange(exchange);
            }
            self.scrub(&mut grain.background.server_log);
        }
        self.scrub(&mut observation.starting_log);
        self.scrub(&mut observation.stopping.server_log);
        if let Ending::FailedToStart { reason: text, .. } | Ending::TimedOut { advice: text, .. } =
            &mut observation.ending
        {
            self.scrub_string(text);
        }
    }

    fn scrub_exchange(&self, exchange: &mut Exchange) {
        if let Sent::Line(text) | Sent::Script(text) = &mut exchange.sent {
            self.scrub_string(text);
        }
        match &mut exchange.output {
            Output::Terminal(printed) if self.0.iter().any(|password| printed.bytes.contains_str(password)) => {
                printed.rewrite(|bytes| {
                    let mut bytes = bytes.to_vec();
                    self.scrub(&mut bytes);
                    bytes
                });
            }
            Output::Streams(streams) => {
                self.scrub(&mut streams.stdout);
                self.scrub(&mut streams.stderr);
                for message in streams.not_found.iter_mut().chain(&mut streams.fault) {
                    self.scrub_string(message);
                }
            }
            Output::Terminal(_) | Output::None => {}
        }
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secrets")
    }
}
