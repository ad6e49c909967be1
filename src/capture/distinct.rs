//! From the records of all calls to those that differ, and so to grains.

use std::collections::HashSet;
use std::path::Path;

use super::Surroundings;
use super::call::Call;
use super::cause::Cause;
use super::draft::Draft;
use super::layout::Style;
use super::replay::is_cut_off;
use super::report::LeftOut;
use super::tracer::read_calls;
use super::words::quoted;
use crate::model::{Context, Exit, Result, text};

#[derive(Default)]
pub(super) struct DistinctCalls {
    /// Of all the calls.
    pub count: usize,
    pub candidates: Vec<Candidate>,
    pub left_out: Vec<LeftOut>,
}

/// A call that has yet to be replayed.
pub(super) struct Candidate {
    pub call: Call,
    /// Of its grain, without a folder or an ending.
    pub name: String,
}

impl DistinctCalls {
    /// Those on record in the capture's `folder`.
    pub fn read(folder: &Path, surroundings: &Surroundings) -> Result<Self> {
        let mut distinct = Self::default();
        let mut identities = HashSet::new();
        let mut names = HashSet::new();
        let mut refusals = HashSet::new();
        for call in read_calls(folder).cannot("read", folder)? {
            let call = call.cannot("read", folder)?;
            distinct.count += 1;
            let draft = match obstacle_of(&call) {
                Some(cause) => Err(cause),
                None => Draft::of(&call, Style::Short, surroundings)?,
            };
            match draft {
                Ok(draft) if identities.insert(draft.identity()) => {
                    let is_free = names.insert(draft.name());
                    let name = if is_free { draft.name() } else { draft.identity().short() };
                    distinct.candidates.push(Candidate { call, name });
                }
                Ok(_) => {}
                Err(cause) => {
                    let left_out = left_out(&call, cause, surroundings);
                    if refusals.insert(format!("{:?} {:?} {}", call.arguments, call.variables.set, left_out.cause)) {
                        distinct.left_out.push(left_out);
                    }
                }
            }
        }
        Ok(distinct)
    }
}

fn obstacle_of(call: &Call) -> Option<Cause> {
    let is_killed = |exit: &Exit| matches!(exit, Exit::Signal(_)) && !exit.is_crash() && !is_cut_off(call);
    call.obstacle.clone().or(call.exit.filter(is_killed).map(Cause::Killed))
}

pub(super) fn left_out(call: &Call, mut cause: Cause, surroundings: &Surroundings) -> LeftOut {
    const LONGEST: usize = 160;
    let privacy = &surroundings.privacy;
    let mut shown = call.other_name.as_ref().map_or_else(|| surroundings.subject_name.clone(), |name| quoted(name));
    for argument in &call.arguments {
        shown.push(' ');
        shown.push_str(&quoted(&privacy.hide(argument)));
    }
    if let Some(path) = cause.path_mut() {
        *path = privacy.hide(path).into();
    }
    LeftOut { call: text::shortened(&text::visible(shown), LONGEST), cause }
}
