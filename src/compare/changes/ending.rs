//! A changed ending, and what merely follows from it: grains not run, no farewell, data not written.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::pattern::{is_value, words};
use super::{Change, anchor, excerpt, lines, site};
use crate::compare::{Comparison, Part, Samples, Section};
use crate::model::{Ending, Fingerprint, Observation, Severity, Stage, text};

/// Words in a last line that tell one crash from another.
const DIAGNOSES: [&str; 4] = ["assert", "panic", "fatal", "exception"];

pub(super) struct Break {
    pub change: Change,
    /// The part in which one side stopped while the other went on.
    cut: Option<Part>,
    /// That side: 0 for the old, 1 for the new.
    stopped: usize,
}

impl Break {
    pub fn find(comparison: &Comparison, samples: &Samples) -> Option<Self> {
        let index = comparison.differences.iter().position(|section| section.part == Part::Ending)?;
        let (section, old) = (&comparison.differences[index], &samples.old[0]);
        let new = samples.new.iter().find(|it| it.ending.to_string() != old.ending.to_string());
        let sides: [&Observation; 2] = [old, new.unwrap_or(&samples.new[0])];
        let parts = sides.map(|side| match side.ending.stage() {
            Some(Stage::Grain(index)) => Part::Grain(index),
            _ => Part::Quit,
        });
        let is_abrupt = sides.map(|side| !matches!(side.ending, Ending::Finished | Ending::Exited { .. }));
        let stopped = usize::from((&parts[1], !is_abrupt[1]) <= (&parts[0], !is_abrupt[0]));
        let cut = (parts[0] != parts[1] || is_abrupt[stopped]).then(|| parts[stopped].clone());

        let manners = sides.map(|side| side.ending.manner());
        let last_words = comparison.differences.iter().find(|it| Some(&it.part) == cut.as_ref());
        let printed = last_words.map(|section| lines::unmatched(section, stopped)).unwrap_or_default();
        let diagnosis = printed.into_iter().chain(sides[stopped].server_log.lines().rev().take(5)).find(|line| {
            let line = line.to_ascii_lowercase();
            DIAGNOSES.iter().any(|word| line.contains_str(word))
        });
        let (severity, title) = described(&sides[stopped].ending, stopped == 1, &manners);
        let (site, anchor) = (site(&parts[stopped], old), anchor(&parts[stopped], old));
        let change = Change {
            section: index,
            old: 0..section.old.len(),
            new: 0..section.new.len(),
            severity,
            title: diagnosis.iter().fold(text::visible(title), |title, line| format!("{title}: {}", excerpt(line))),
            patterns: vec![Fingerprint::of(&(&manners, stopped, diagnosis.map(wording)))],
            fingerprint: Fingerprint::of(&(&anchor, &manners[0], &manners[1])),
            reversal: Fingerprint::of(&(&anchor, &manners[1], &manners[0])),
            gist: Fingerprint::of(&manners),
            site,
            numbers: None,
            spot: 0,
        };
        Some(Self { change, cut, stopped })
    }

    /// Parts are ordered as a session goes through them, with its data last.
    pub fn explains(&self, part: &Part) -> bool {
        self.cut.as_ref().is_some_and(|cut| part >= cut)
    }

    pub fn happened_in(&self, part: &Part) -> bool {
        self.cut.as_ref() == Some(part)
    }

    /// A section that the break explains. What was left undone varies with the clock, so its fingerprint holds only
    /// the part, and the wording of what the side that stopped printed in its place.
    pub fn consequence(&self, index: usize, section: &Section, observation: &Observation) -> Change {
        let printed =
            if self.happened_in(&section.part) { lines::unmatched(section, self.stopped) } else { Vec::new() };
        let printed: BTreeSet<_> = printed.into_iter().filter(|line| line.ends_with(b"\n")).map(wording).collect();
        let site = site(&section.part, observation);
        // A grain that was not run has no input to be known by.
        let anchor = (!matches!(section.part, Part::Grain(_))).then_some(&site);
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

fn described(ending: &Ending, is_new: bool, [old, new]: &[String; 2]) -> (Severity, String) {
    let (severity, title) = match ending {
        Ending::Signalled { .. } => {
            (Severity::Crash, format!("crash: {}", ending.manner().replace("signalled:", "got")))
        }
        Ending::TimedOut { .. } | Ending::PastLimit { .. } => (Severity::Hang, format!("hang: {}", ending.manner())),
        _ => return (Severity::Ending, format!("{old} → {new}")),
    };
    let title = title.replace(": got ", ": ");
    if is_new { (severity, title) } else { (Severity::Ending, format!("no more {title}")) }
}
