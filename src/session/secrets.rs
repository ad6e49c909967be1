//! Keeping passwords out of what is recorded.

use bstr::{ByteSlice, ByteVec};

use crate::model::{Ending, Exchange, Observation, Output, Sent, Step, User};

const STAND_IN: &str = "{password}";

/// The passwords that are hidden wherever a subject prints them. A short one, such as `1`, is hidden only where it
/// is sent: elsewhere the same text is most likely something else, and is compared.
#[derive(Clone, Default)]
pub(super) struct Secrets(Vec<Secret>);

#[derive(Clone)]
struct Secret {
    password: String,
    stand_in: String,
}

impl Secrets {
    const SHORTEST: usize = 8;

    /// Any password but that of the `first` user names its owner, so that showing the wrong one is a difference.
    pub fn of(first: &User, steps: &[Step]) -> Self {
        let mut secrets = Self::default();
        if first.password.len() >= Self::SHORTEST {
            secrets.add(&first.password);
        }
        for user in steps.iter().map(|step| &step.user).filter(|user| user.password.len() >= Self::SHORTEST) {
            secrets.add_as(&user.password, format!("{{password of {}}}", user.name));
        }
        secrets
    }

    pub fn add(&mut self, password: &str) {
        self.add_as(password, STAND_IN.to_owned());
    }

    fn add_as(&mut self, password: &str, stand_in: String) {
        if password.is_empty() || self.0.iter().any(|known| known.password == password) {
            return;
        }
        // Two passwords can be given for one name.
        let namesakes = self.0.iter().filter(|known| known.stand_in.starts_with(&stand_in)).count();
        let is_ambiguous = namesakes > 0 && stand_in != STAND_IN;
        let stand_in = if is_ambiguous { format!("{stand_in}#{}", namesakes + 1) } else { stand_in };
        self.0.push(Secret { password: password.to_owned(), stand_in });
        // One password may hold another.
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.password.len()));
    }

    fn is_in(&self, text: &[u8]) -> bool {
        self.0.iter().any(|secret| text.contains_str(&secret.password))
    }

    pub fn scrub(&self, text: &mut Vec<u8>) {
        if self.is_in(text) {
            let mut scrubbed = Vec::with_capacity(text.len());
            push_scrubbed(&mut scrubbed, text, &self.0);
            *text = scrubbed;
        }
    }

    pub fn scrub_string(&self, text: &mut String) {
        let mut bytes = std::mem::take(text).into_bytes();
        self.scrub(&mut bytes);
        *text = bytes.into_string_lossy();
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
            Output::Terminal(printed) if self.is_in(&printed.bytes) => {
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

/// A stand-in is never searched again, since a password may be a word in it.
fn push_scrubbed(scrubbed: &mut Vec<u8>, text: &[u8], secrets: &[Secret]) {
    let Some((secret, others)) = secrets.split_first() else {
        scrubbed.push_str(text);
        return;
    };
    for (index, piece) in text.split_str(&secret.password).enumerate() {
        if index > 0 {
            scrubbed.push_str(&secret.stand_in);
        }
        push_scrubbed(scrubbed, piece, others);
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secrets")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    fn scrubbed(users: &[[&str; 2]], text: &str) -> String {
        let step = |[name, password]: &[&str; 2]| {
            let user = User { name: name.to_string(), password: password.to_string() };
            Step { grain: Arc::default(), user: Arc::new(user) }
        };
        let steps: Vec<_> = users.iter().map(step).collect();
        let mut text = text.to_owned();
        Secrets::of(&steps[0].user, &steps).scrub_string(&mut text);
        text
    }

    #[test]
    fn no_two_passwords_read_the_same() {
        let users = [["ann", "password"], ["bob", "password-2"], ["bob", "wrong-one"], ["cy", "password"]];
        let text = scrubbed(&users, "password, password-2, wrong-one");
        assert_eq!(text, "{password}, {password of bob}, {password of bob}#2");
    }
}
