//! A changed ending, and what merely follows from it: grains not run, no farewell, data not written.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use itertools::Itertools;

use super::pattern::{is_value, words};
use super::{Change, Extent, Origin, anchor, excerpt, lines, site};
use crate::compare::{Channel, Comparison, Part, Samples};
use crate::model::{Ending, Fingerprint, Pair, Severity, Side, Stage, text};

/// Words in a last line that tell one crash from another.
const DIAGNOSES: [&str; 4] = ["assert", "panic", "fatal", "exception"];

pub(super) struct Break {
    pub change: Change,
    /// The stage in which one side stopped while the other went on.
    cut: Option<Stage>,
    stopped: Side,
    /// Whether every sample of the new version ended in this way.
    is_steady: bool,
    /// Whether the side that stopped exited by itself. Then what it did until then was meant, and is exact.
    is_orderly: bool,
}

impl Break {
    /// One for each way in which the new version ended otherwise than the old.
    pub fn all(comparison: &Comparison, samples: &Samples) -> Vec<Self> {
        let endings = comparison.differences.iter().positions(|section| section.part == Part::Ending);
        endings.map(|index| Self::new(comparison, index, samples)).collect()
    }

    fn new(comparison: &Comparison, index: usize, samples: &Samples) -> Self {
        let section = &comparison.differences[index];
        let old = &*samples.old[0];
        let shown = samples.new.iter().find(|it| it.ending.to_string().as_bytes() == section.new.trim_ascii_end());
        let new = shown.or_else(|| samples.new.iter().find(|it| it.ending.to_string() != old.ending.to_string()));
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
        let mut fingerprint = Fingerprint::of(&(&anchor, &manners.old, &manners.new));
        let mut reversal = Fingerprint::of(&(&anchor, &manners.new, &manners.old));
        // Where the old version stopped, nothing vouches for what the new one went on to do, so all of that counts.
        match (cut, stopped) {
            (Some(cut), Side::Old) => fingerprint = with_all_after(fingerprint, cut, comparison, Side::New),
            (Some(cut), Side::New) => reversal = with_all_after(reversal, cut, comparison, Side::Old),
            (None, _) => {}
        }
        let change = Change {
            section: index,
            signature: 0,
            old: 0..section.old.len(),
            new: 0..section.new.len(),
            severity,
            title: diagnosis.iter().fold(text::visible(title), |title, line| format!("{title}: {}", excerpt(line))),
            patterns: vec![Fingerprint::of(&(&manners.old, &manners.new, stopped as usize, diagnosis.map(wording)))],
            fingerprint,
            reversal,
            gist: Fingerprint::of(&(&manners.old, &manners.new)),
            site: site(&part, old),
            numbers: None,
            lines: Pair { old: 0..section.old.len(), new: 0..section.new.len() },
            extent: Extent::Whole,
            is_of_ending: true,
        };
        let is_steady = samples.new.iter().map(|it| it.ending.to_string()).all_equal();
        Self { change, cut, stopped, is_steady, is_orderly: !is_abrupt[stopped] }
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
    pub fn consequence(&self, origin: &Origin, is_alone: bool) -> Change {
        let Origin { index, section, site, .. } = origin;
        let printed =
            if self.happened_in(&section.part) { lines::unmatched(section, self.stopped) } else { Vec::new() };
        let printed: BTreeSet<_> = printed.into_iter().filter(|line| line.ends_with(b"\n")).map(wording).collect();
        // A grain that was not run has no input to be known by.
        let anchor = section.part.grain().is_none().then_some(site);
        let mut fingerprint = Fingerprint::of(&(self.change.fingerprint, anchor, &printed));
        // Any other section may be that of a sample which did not stop here, and then it is a change of its own.
        let is_surely_caused = self.is_steady || (is_alone && section.part.channel().is_some_and(Channel::is_main));
        if !is_surely_caused {
            fingerprint = Fingerprint::of(&(fingerprint, &origin.anchor, &section.new));
        }
        let mut reversal = Fingerprint::of(&(self.change.reversal, anchor, &printed));
        if self.is_orderly && (self.happened_in(&section.part) || !section.part.is_output()) {
            match self.stopped {
                Side::New => fingerprint = Fingerprint::of(&(fingerprint, &section.new)),
                Side::Old => reversal = Fingerprint::of(&(reversal, &section.old)),
            }
        }
        Change {
            section: *index,
            old: 0..section.old.len(),
            new: 0..section.new.len(),
            lines: Pair { old: 0..section.old.len(), new: 0..section.new.len() },
            fingerprint,
            reversal,
            site: format!("after the ending: {site}"),
            ..self.change.clone()
        }
    }
}

/// The fingerprint of an `ending`, together with all that `side` printed and wrote from the stage `cut` on.
fn with_all_after(ending: Fingerprint, cut: Stage, comparison: &Comparison, side: Side) -> Fingerprint {
    let first_grain = Part::start_of(cut).grain().unwrap_or(0);
    let mut after = BTreeSet::new();
    for section in comparison.differences.iter().filter(|it| it.part >= Part::start_of(cut)) {
        // Titles hold the names of grains, which a rename changes.
        let name = match &section.part {
            Part::Output(Stage::Grain(index), channel) => format!("{} {}", index - first_grain, channel.name()),
            Part::Ending => continue,
            _ => section.title.clone(),
        };
        after.insert((name, Pair { old: &section.old, new: &section.new }[side]));
    }
    Fingerprint::of(&(ending, after))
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
