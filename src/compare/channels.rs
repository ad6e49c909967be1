//! What each output part of an observation holds.

use super::Focus;
use super::part::{Channel, Part};
use super::render::{Lens, exit_line, quoted, script_exit_lines, terminal_text};
use super::screens::screen_text;
use crate::model::{Background, ClientKind, Compared, Exchange, Exit, Observation, Process, Sent, Stage, Streams};
use crate::terminal::Screen;

const NOT_RUN: &str = "‹not run›\n";

/// The output parts that `focus` is about in any of `sessions`, in order. They are all of one test.
pub(super) fn output_parts(sessions: &[&Observation], focus: Focus, compared: &Compared) -> Vec<Part> {
    match focus {
        Focus::Test => {
            let parts = stages(sessions[0]).flat_map(|stage| parts_of(sessions, stage, compared));
            parts.chain([Part::Ending]).collect()
        }
        Focus::Banner => vec![Part::Banner],
        Focus::StartState => Vec::new(),
    }
}

pub(super) fn stages(observation: &Observation) -> impl Iterator<Item = Stage> + use<> {
    (0..observation.grains.len()).map(Stage::Grain).chain([Stage::Quit])
}

pub(super) fn parts_of(sessions: &[&Observation], stage: Stage, compared: &Compared) -> Vec<Part> {
    let counts = |channel: &Channel| match channel {
        Channel::Terminal | Channel::Screen(_) | Channel::Exit => true,
        Channel::TerminalState => compared.terminal,
        Channel::ServerLog => compared.server_log && stage != Stage::Quit,
        Channel::Login | Channel::Stdout | Channel::Stderr => stage != Stage::Quit,
    };
    let screens = sessions.iter().map(|session| StageRecord::of(session, stage).screens().count()).max().unwrap_or(0);
    let others = Channel::all_of(sessions[0].kind).iter().copied().filter(counts);
    (0..screens).map(Channel::Screen).chain(others).map(|channel| Part::Output(stage, channel)).collect()
}

pub(super) fn is_screen(observation: &Observation, part: &Part) -> bool {
    observation.kind == ClientKind::Screen && matches!(part, Part::Banner | Part::Output(_, Channel::Screen(_)))
}

/// None if the part is no screen, or the session did not get so far.
pub(super) fn screen_of<'a>(observation: &'a Observation, part: &Part) -> Option<&'a Screen> {
    match part {
        Part::Banner => observation.banner.iter().find_map(Exchange::screen),
        Part::Output(stage, Channel::Screen(index)) => {
            let record = StageRecord::of(observation, *stage);
            // Where only the other version drew something late, this one's last screen has stayed.
            let goes_on =
                observation.ending.stage().is_none_or(|ended| ended > *stage) && record.exits().next().is_none();
            record.screens().nth(*index).or_else(|| record.screens().last().filter(|_| goes_on))
        }
        _ => None,
    }
}

pub(super) fn text_of_screen(screen: Option<&Screen>) -> Vec<u8> {
    screen.map_or_else(|| NOT_RUN.into(), screen_text)
}

/// All that was recorded of one stage.
#[derive(PartialEq)]
pub(super) struct StageRecord<'a> {
    handover: &'a [Exchange],
    exchanges: &'a [Exchange],
    background: &'a Background,
}

impl<'a> StageRecord<'a> {
    pub fn of(observation: &'a Observation, stage: Stage) -> Self {
        let background = &observation.stopping;
        match stage {
            Stage::Quit => Self { handover: &[], exchanges: &observation.farewell, background },
            Stage::Grain(index) => match observation.grains.get(index) {
                Some(it) => Self { handover: &it.handover, exchanges: &it.exchanges, background: &it.background },
                None => Self { handover: &[], exchanges: &[], background },
            },
        }
    }

    fn all_exchanges(&self) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.handover.iter().chain(self.exchanges)
    }

    fn screens(&self) -> impl Iterator<Item = &'a Screen> + use<'a> {
        self.all_exchanges().filter_map(Exchange::screen)
    }

    /// What was sent between the screen with this index and the one before it, as harmless text.
    pub fn keys_of_screen(&self, index: usize) -> String {
        let mut keys = Vec::new();
        let mut screens = 0;
        for exchange in self.all_exchanges() {
            if screens == index {
                keys.push(exchange.sent.as_keys());
            }
            screens += usize::from(exchange.screen().is_some());
            if screens > index {
                break;
            }
        }
        keys.retain(|keys| !keys.is_empty());
        keys.join(" ")
    }

    /// The script that it ran, if it is a command's.
    pub fn script(&self) -> Option<&'a str> {
        self.exchanges.iter().find_map(|it| if let Sent::Script(script) = &it.sent { Some(&**script) } else { None })
    }

    /// Every way in which a process ended in it.
    pub fn exits(&self) -> impl Iterator<Item = Exit> {
        let calls = self.exchanges.iter().filter_map(Exchange::streams).flat_map(|streams| &streams.calls);
        let others = self.background.exits.iter().map(|ended| ended.exit);
        calls.copied().chain(self.all_exchanges().filter_map(|exchange| exchange.exit)).chain(others)
    }

    fn stream(&self, choose: fn(&Streams) -> &[u8]) -> Vec<u8> {
        bstr::concat(self.exchanges.iter().filter_map(Exchange::streams).map(choose))
    }

    fn exit_text(&self, compared: &Compared) -> Vec<u8> {
        let mut lines = Vec::new();
        for exchange in self.handover {
            lines.extend(exchange.exit.map(|exit| format!("the previous client: {}", exit_line(exit))));
        }
        for exchange in self.exchanges {
            match (exchange.exit, exchange.streams()) {
                (Some(exit), Some(streams)) => lines.extend(script_exit_lines(exit, streams)),
                (Some(exit), None) => lines.push(exit_line(exit)),
                (None, _) => {}
            }
        }
        let others =
            self.background.exits.iter().filter(|it| compared.other_processes || it.process == Process::Server);
        lines.extend(others.map(|ended| format!("{} {}", ended.process.words(), ended.exit)));
        if self.background.has_leaked && compared.other_processes {
            lines.push("a process was left running".to_owned());
        }
        as_lines(lines)
    }

    /// One for each time that the terminal was looked at.
    fn states(&self) -> impl Iterator<Item = &'a Vec<String>> + use<'a> {
        self.all_exchanges().filter_map(|exchange| exchange.printed()?.state.as_ref())
    }
}

fn as_lines<T: AsRef<str>>(lines: impl IntoIterator<Item = T>) -> Vec<u8> {
    lines.into_iter().flat_map(|line| format!("{}\n", line.as_ref()).into_bytes()).collect()
}

/// Whether the part can be compared among `samples`. What a session that stopped early never got to is left to the
/// main channel and the ending, which say so.
pub(super) fn is_comparable<'a>(part: &Part, mut samples: impl Iterator<Item = &'a Observation> + Clone) -> bool {
    let Part::Output(stage, channel) = *part else { return true };
    let stopped_by = |sample: &Observation| sample.ending.stage().is_some_and(|ended| ended <= stage);
    let stopped_before = |sample: &Observation| sample.ending.stage().is_some_and(|ended| ended < stage);
    // Where only the old version stopped, all that the new one went on to do is shown, for a verdict to cover.
    let only_old_stopped =
        samples.clone().next().is_some_and(stopped_before) && !samples.clone().last().is_some_and(stopped_by);
    match channel {
        Channel::Terminal | Channel::Screen(_) | Channel::Stdout => true,
        Channel::Login | Channel::Stderr | Channel::ServerLog | Channel::Exit if only_old_stopped => true,
        Channel::Login | Channel::Stderr | Channel::ServerLog => !samples.any(stopped_before),
        Channel::Exit => !samples.clone().any(stopped_by) || all_equal(samples.map(|sample| &sample.ending)),
        Channel::TerminalState => all_equal(samples.map(|sample| StageRecord::of(sample, stage).states().count())),
    }
}

fn all_equal<T: PartialEq>(mut items: impl Iterator<Item = T>) -> bool {
    itertools::Itertools::all_equal(&mut items)
}

/// Whether the part holds only what goes without saying, and so is not worth a heading.
pub(super) fn is_unremarkable(part: &Part, text: &[u8]) -> bool {
    match part {
        Part::Ending => text == b"finished\n",
        Part::Output(Stage::Quit, Channel::Exit) => text.is_empty() || text == as_lines([exit_line(Exit::SUCCESS)]),
        _ => text.is_empty(),
    }
}

/// The bytes of a part that is a stream, which may not be text.
pub(super) fn stream_bytes(observation: &Observation, part: &Part) -> Option<Vec<u8>> {
    let record = StageRecord::of(observation, part.stage()?);
    match part.channel()? {
        Channel::Stdout => Some(record.stream(|streams| &streams.stdout)),
        Channel::Stderr => Some(record.stream(|streams| &streams.stderr)),
        _ => None,
    }
}

/// The text of an output part, without masks.
pub(super) fn text_of(observation: &Observation, part: &Part, lens: Lens, compared: &Compared) -> Vec<u8> {
    let (stage, channel) = match part {
        Part::Output(stage, channel) => (*stage, *channel),
        Part::Banner if is_screen(observation, part) => return text_of_screen(screen_of(observation, part)),
        Part::Banner => return terminal_text(&observation.banner, lens),
        Part::Ending => return as_lines([observation.ending.to_string()]),
        Part::Entry(_) | Part::File(_) | Part::View(_) => return Vec::new(),
    };
    let record = StageRecord::of(observation, stage);
    let own = |bytes: &[u8]| if lens == Lens::Raw { bytes.to_vec() } else { quoted(bytes).into_owned() };
    match channel {
        Channel::Screen(_) => text_of_screen(screen_of(observation, part)),
        _ if channel.is_main() && stage != Stage::Quit && record.exchanges.is_empty() => NOT_RUN.into(),
        Channel::Login => terminal_text(record.handover, lens),
        Channel::Terminal => terminal_text(record.exchanges, lens),
        Channel::Stdout | Channel::Stderr => own(&stream_bytes(observation, part).unwrap_or_default()),
        Channel::Exit => record.exit_text(compared),
        Channel::TerminalState => as_lines(record.states().flatten()),
        Channel::ServerLog => own(&record.background.server_log),
    }
}
