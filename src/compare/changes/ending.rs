//! A changed ending, and what merely follows from it: grains not run, no farewell, data not written.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::pattern::{is_value, words};
use super::{Change, anchor, excerpt, lines, site};
use crate::compare::{Channel, Comparison, Part, Samples, Section};
use crate::model::{Ending, Fingerprint, Observation, Pair, Severity, Side, Stage, text};

/// Words in a last line that tell one crash from another.
const DIAGNOSES: [&str; 4] = ["assert", "panic", "fatal", "exception"];

pub(super) struct Break {
    pub change: Change,
    /// The stage in which one side stopped while the other went on.
    cut: Option<Stage>,
    stopped: Side,
}

impl Break {
    pub fn find(comparison: &Comparison, samples: &Samples) -> Option<Self> {
        let index = comparison.differences.iter().position(|section| section.part == Part::Ending)?;
        let section = &comparison.differences[index];
        let old = &*samples.old[0];
        let new = samples.new.iter().find(|it| it.ending.to_string() != old.ending.to_string());
        let sessions = Pair { old, new: new.unwrap_or(&samples.new[0]) };
        let stages = sessions.map(|session| session.ending.stage().unwrap_or(Stage::Quit));
        let is_abrupt = sessions.map(|session| !matches!(session.ending, Ending::Finished | Ending::Exited { .. }));
        let has_old_stopped = stages.old < stages.new || (stages.old == stages.new && is_abrupt.old && !is_abrupt.new);
        let stopped = if has_old_stopped { Side::Old } else { Side::New };
        let cut = (stages.old != stages.new || is_abrupt[stopped]).then_some(stages[stopped]);

        let manners = sessions.map(|session| session.ending.manner());
        let last_words = comparison.differences.iter().filter(|it| cut.is_some() && it.part.stage() == cut);
        let printed = last_words.flat_map(|section| lines::unmatched(section, stopped));
        let log = sessions[stopped].server_log();
        let diagnosis = printed.chain(log.lines().rev().take(5)).find(|line| {
            let line = line.to_ascii_lowercase();
            DIAGNOSES.iter().any(|word| line.contains_str(word))
        });
        let (severity, title) = described(&sessions[stopped].ending, stopped, &manners);
        let part = Part::Output(stages[stopped], Channel::Terminal);
        let anchor = anchor(&part, old);
        let change = Change {
            section: index,
            old: 0..section.old.len(),
            new: 0..section.new.len(),
            severity,
            title: diagnosis.iter().fold(text::visible(title), |title, line| format!("{title}: {}", excerpt(line))),
            patterns: vec![Fingerprint::of(&(&manners.old, &manners.new, stopped as usize, diagnosis.map(wording)))],
            fingerprint: Fingerprint::of(&(&anchor, &manners.old, &manners.new)),
            reversal: Fingerprint::of(&(&anchor, &manners.new, &manners.old)),
            gist: Fingerprint::of(&(&manners.old, &manners.new)),
            site: site(&part, old),
            numbers: None,
            spot: 0,
        };
        Some(Self { change, cut, stopped })
    }

    /// Parts are ordered as a session goes through them, with its data last.
    pub fn explains(&self, part: &Part) -> bool {
        self.cut.is_some_and(|cut| *part >= Part::start_of(cut))
    }

    pub fn happened_in(&self, part: &Part) -> bool {
        self.cut.is_some() && part.stage() == self.cut
    }

    /// A section that the break explains. What was left undone varies with the clock, so its fingerprint holds only
    /// the part, and the wording of what the side that stopped printed in its place.
    pub fn consequence(&self, index: usize, section: &Section, observation: &Observation) -> Change {
        let printed =
            if self.happened_in(&section.part) { lines::unmatched(section, self.stopped) } else { Vec::new() };
        let printed: BTreeSet<_> = printed.into_iter().filter(|line| line.ends_with(b"\n")).map(wording).collect();
        let site = site(&section.part, observation);
        // A grain that was not run has no input to be known by.
        let anchor = section.part.grain().is_none().then_some(&site);
        Change {
            section: index,
            old: 0..section.old.len(),
            new: 0..section.new.len(),
            fingerprint: Fingerprint::of(&(self.change.fingerprint, anchor, &printed)),
            reversal: Fingerprint::of(&(self.change.reversal, anchor, &printed)),
            site: format!("after the ending: {site}"),
            ..self.change.clone()
        }
    }
}

/// A line's words, without its addresses, process ids and other numbers.
fn wording(line: &[u8]) -> Vec<&[u8]> {
    words(line).filter(|word| !is_value(word)).collect()
}

fn described(ending: &Ending, stopped: Side, Pair { old, new }: &Pair<String>) -> (Severity, String) {
    let (severity, title) = match ending {
        Ending::Signalled { .. } => {
            (Severity::Crash, format!("crash: {}", ending.manner().replace("signalled:", "got")))
        }
        Ending::TimedOut { .. } | Ending::PastLimit { .. } => (Severity::Hang, format!("hang: {}", ending.manner())),
        _ => return (Severity::Ending, format!("{old} → {new}")),
    };
    let title = title.replace(": got ", ": ");
    if stopped == Side::New { (severity, title) } else { (Severity::Ending, format!("no more {title}")) }
}
