//! What a controller knows of the workers.

use std::collections::BTreeMap;

use super::messages::{Kind, Presence};
use crate::model::{Problem, text};

/// A worker that misses this many beats is silent. That is sooner than its jobs go to others.
const MISSED_BEATS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    Well,
    /// Dead, frozen or cut off.
    Silent,
    Left,
    /// It cannot run this run's versions, for this reason.
    Unfit(String),
}

/// Its texts are safe to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerState {
    pub name: String,
    pub health: Health,
    pub seats: usize,
    /// Sessions under way, for any controller.
    pub running: usize,
    /// Sessions handed in to this controller.
    pub done: usize,
}

struct Member {
    presence: Presence,
    /// Counted in beats, not by the clock, so that a controller that was suspended blames nobody.
    missed: usize,
}

#[derive(Default)]
pub struct Roster {
    members: BTreeMap<u64, Member>,
    barred: BTreeMap<u64, String>,
    done: BTreeMap<u64, usize>,
}

impl Roster {
    /// Tells whether the worker is new.
    pub fn hear(&mut self, presence: Presence, own: &Kind) -> bool {
        presence.kind.mismatch(own).into_iter().for_each(|reason| self.bar(presence.id, &reason));
        self.members.insert(presence.id, Member { presence, missed: 0 }).is_none()
    }

    pub fn beat(&mut self) {
        self.members.values_mut().for_each(|member| member.missed += 1);
    }

    pub fn bar(&mut self, worker: u64, reason: &str) {
        self.barred.entry(worker).or_insert_with(|| text::one_line(reason));
    }

    pub fn barred(&self) -> Vec<u64> {
        self.barred.keys().copied().collect()
    }

    pub fn is_barred(&self, worker: u64) -> bool {
        self.barred.contains_key(&worker)
    }

    pub fn name_of(&self, worker: u64) -> &str {
        self.members.get(&worker).map_or("", |member| &member.presence.name)
    }

    pub fn credit(&mut self, worker: u64) {
        *self.done.entry(worker).or_default() += 1;
    }

    fn health(&self, member: &Member) -> Health {
        match self.barred.get(&member.presence.id) {
            Some(reason) => Health::Unfit(reason.clone()),
            None if member.presence.is_leaving => Health::Left,
            None if member.missed > MISSED_BEATS => Health::Silent,
            None => Health::Well,
        }
    }

    fn well(&self) -> impl Iterator<Item = &Presence> {
        self.members.values().filter(|member| self.health(member) == Health::Well).map(|member| &member.presence)
    }

    pub fn seats(&self) -> usize {
        self.well().map(|presence| presence.seats.min(crate::model::limits::JOBS)).sum()
    }

    pub fn is_running(&self, job: u64) -> bool {
        self.well().any(|presence| presence.running.contains(&job))
    }

    /// In the order of their names.
    pub fn states(&self) -> Vec<WorkerState> {
        let state = |member: &Member| {
            let (Presence { id, name, seats, running, .. }, health) = (&member.presence, self.health(member));
            let running = if health == Health::Well { running.len() } else { 0 };
            let done = self.done.get(id).copied().unwrap_or(0);
            WorkerState { name: text::visible(name), health, seats: *seats, running, done }
        };
        let mut states: Vec<_> = self.members.values().map(state).collect();
        states.sort_by(|a, b| a.name.cmp(&b.name));
        states
    }

    /// Why each worker that is barred is so.
    pub fn objections(&self) -> Vec<Problem> {
        let unfit = self.states().into_iter().filter(|state| matches!(state.health, Health::Unfit(_)));
        unfit.filter_map(|state| state.concern()).map(Problem::new).collect()
    }
}

impl WorkerState {
    /// What the tester should be told of it.
    pub fn concern(&self) -> Option<String> {
        match &self.health {
            Health::Unfit(reason) => Some(format!("the worker {} gets no work: {reason}", self.name)),
            Health::Silent => Some(format!("the worker {} has gone silent", self.name)),
            Health::Well | Health::Left => None,
        }
    }
}
