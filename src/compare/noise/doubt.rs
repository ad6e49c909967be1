//! What is still open about a comparison. The sampling policy decides from this whether to take more samples.

use crate::model::Fingerprint;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Doubt {
    /// Changes in parts where each version has agreed with itself so far. Each may yet be a coin's two sides.
    pub steady_changes: Vec<SteadyChange>,
    /// Among the things that the new version did and the old one never, how many sessions did the rarest.
    pub rarest_oddity: Option<usize>,
    /// The places in which the old version varies, named so that other tests can have the same ones.
    pub noisy_places: Vec<Fingerprint>,
    /// Whether any of those has so few values that more samples would show them all.
    pub has_few_values: bool,
    pub hint: Hint,
    /// Whether the versions were proved to vary in unlike ways.
    pub has_unlike_noise: bool,
    /// Whether one version has a time of the prepare step where the other has one of the session. Only a session that
    /// starts in a later second than its prepare step ended can show that again.
    pub needs_later_clock: bool,
}

/// How strongly the noise of the two versions looks unlike, short of proof.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hint {
    #[default]
    None,
    /// Chance often does as much.
    Weak,
    Strong,
    /// Every session of one version has something that no session of the other has.
    Clear,
}

/// One change, under the names by which tests pool their evidence about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SteadyChange {
    /// The changed text, with as much of its line and its input as it takes to be sure that it is the same change.
    pub key: Fingerprint,
    /// What `key` would be with the versions swapped.
    pub reverse: Fingerprint,
    /// What the place would be called if it proved noisy.
    pub place: Fingerprint,
    /// The changed text alone, which a mask elsewhere on the line does not alter.
    pub text: Fingerprint,
}

impl Doubt {
    /// Adds the doubt about another part.
    pub(in crate::compare) fn add(&mut self, other: Self) {
        self.steady_changes.extend(other.steady_changes);
        self.rarest_oddity = self.rarest_oddity.into_iter().chain(other.rarest_oddity).min();
        self.noisy_places.extend(other.noisy_places);
        self.has_few_values |= other.has_few_values;
        self.hint = self.hint.max(other.hint);
        self.has_unlike_noise |= other.has_unlike_noise;
        self.needs_later_clock |= other.needs_later_clock;
    }

    /// Leaves each change and each place once.
    pub(in crate::compare) fn tidy(&mut self) {
        self.steady_changes.sort_unstable();
        self.steady_changes.dedup();
        self.noisy_places.sort_unstable();
        self.noisy_places.dedup();
    }
}
