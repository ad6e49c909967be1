//! Running a grain before it is saved, to see that it does what its call did.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bstr::{BString, ByteSlice};

use super::Surroundings;
use super::call::{Call, bytes_of};
use super::cause::{Cause, Uncopied};
use super::draft::Draft;
use super::layout::Style;
use crate::compare::{Focus, Samples};
use crate::model::{Context, Ending, Exit, Grain, Hash, Input, Observation, Outcome, Output, Placeholder, Result};
use crate::model::{Step, Streams, Test, text};
use crate::run::{Engine, Reuse};
use crate::session::homes;
use crate::subject::Subject;

/// A replay that prints something else is run this often in all, to tell whether its output changes by itself.
const REPLAYS_FOR_NOISE: usize = 4;

pub(super) struct Replayer {
    pub engine: Engine,
    pub subject: Arc<Subject>,
    pub surroundings: Surroundings,
}

/// A grain that does what its call did.
pub(super) struct Reproduced {
    pub draft: Draft,
    /// In the place of `client.timeout`, for a slow call.
    pub timeout: Option<Duration>,
}

/// What a call printed. A stream is `None` if that is not known.
struct Printed {
    stdout: Option<BString>,
    stderr: Option<BString>,
}

impl Replayer {
    /// The outer error is the capture's, and the inner one the call's.
    pub async fn reproduce(&self, call: &Call) -> Result<Result<Reproduced, Cause>> {
        let timeout = self.timeout_for(call);
        let mut difference = String::new();
        let mut tried: Option<Hash> = None;
        for style in [Style::Short, Style::FullPaths, Style::Exact] {
            let draft = match Draft::of(call, style, &self.surroundings)? {
                Ok(draft) if tried != Some(draft.identity()) => draft,
                Err(cause) if style == Style::Short => return Ok(Err(cause)),
                _ => continue,
            };
            tried = Some(draft.identity());
            match self.difference(call, &draft, timeout).await? {
                Some(found) => difference = found,
                None => return Ok(Ok(Reproduced { draft, timeout })),
            }
        }
        if call.files.read_at_home.is_some() {
            // The details could quote what it read there.
            "did something else".clone_into(&mut difference);
        }
        let at_home = call.files.read_at_home.clone().map(Uncopied::AtHome);
        let uncopied = at_home.or(call.files.read_elsewhere.clone().map(Uncopied::Elsewhere));
        Ok(Err(Cause::NotReproduced { difference, uncopied }))
    }

    /// It is doubled, so that another capture most likely gives the same.
    fn timeout_for(&self, call: &Call) -> Option<Duration> {
        const MARGIN: u32 = 4;
        const LONGEST: Duration = Duration::from_secs(24 * 3600);
        let usual = self.subject.setup.recipe.client.timeout;
        let needed = MARGIN * Duration::from_millis(call.period.end.abs_diff(call.period.start));
        let mut timeout = usual;
        while timeout < needed.min(LONGEST) {
            timeout *= 2;
        }
        (timeout > usual).then_some(timeout)
    }

    /// Completes "its replay …", if that does something else than the call did.
    async fn difference(&self, call: &Call, draft: &Draft, timeout: Option<Duration>) -> Result<Option<String>> {
        // A grain's files must be in the workspace, and nothing is saved there yet.
        let state_folder = self.engine.workspace.state_folder();
        let mut staged = None;
        if !draft.copies.is_empty() {
            let folder = tempfile::Builder::new().prefix("capture-").tempdir_in(&state_folder);
            let folder = staged.insert(folder.cannot("write in", &state_folder)?);
            write_copies(draft, folder.path()).cannot("write in", &state_folder)?;
        }
        let test = self.test_of(draft, staged.as_ref().map(|folder| folder.path()), timeout);
        let mut replays = Vec::new();
        loop {
            let replay = self.engine.observe(&self.subject, &test, Reuse::Never, None).await?.observation;
            if let Some(difference) = difference_in_ending(call, &replay) {
                return Ok(Some(text::visible(self.surroundings.privacy.hide_variables(difference.as_bytes()))));
            }
            replays.push(replay);
            if replays.len() == 1 || replays.len() == REPLAYS_FOR_NOISE {
                let difference = self.difference_in_output(call, draft, &replays)?;
                if difference.is_none() || replays.len() == REPLAYS_FOR_NOISE {
                    return Ok(difference);
                }
            }
        }
    }

    fn test_of(&self, draft: &Draft, copies: Option<&Path>, timeout: Option<Duration>) -> Test {
        let inputs = draft.script.lines().map(|line| Input::Line(line.to_owned())).collect();
        let mut grain = Grain { name: "call".to_owned(), inputs, timeout, ..Grain::default() };
        let copies = copies.and_then(|folder| folder.strip_prefix(&self.engine.workspace.root).ok());
        grain.files.folders.extend(copies.map(|folder| folder.to_string_lossy().into_owned()));
        let user = Arc::new(self.subject.default_user().clone());
        Test { name: grain.name.clone(), steps: vec![Step::new(Arc::new(grain), user)] }
    }

    fn difference_in_output(&self, call: &Call, draft: &Draft, replays: &[Arc<Observation>]) -> Result<Option<String>> {
        let read = |hash: Option<Hash>| hash.map(|hash| self.surroundings.contents.read(hash)).transpose();
        let as_replayed = |bytes: Vec<u8>| self.as_replayed(&bytes, call, draft, &replays[0]);
        let printed = Printed {
            stdout: read(call.outputs.stdout)?.map(as_replayed),
            stderr: read(call.outputs.stderr)?.map(as_replayed),
        };
        let difference = self.compare(call, &printed, replays, |_| {})?;
        if difference.is_some() && call.outputs.are_merged && self.compare(call, &printed, replays, merge)?.is_none() {
            return Ok(None);
        }
        Ok(difference)
    }

    /// What the call would have printed in the sandbox of `replay`.
    fn as_replayed(&self, printed: &[u8], call: &Call, draft: &Draft, replay: &Observation) -> BString {
        let values = self.subject.setup.values(&replay.places, self.subject.default_user());
        let data = values.get(Placeholder::Data);
        let program = bytes_of(&self.surroundings.settings.program);
        // The subject knows its own path, which is the same in both.
        let parts = printed.split_str(program).map(|part| {
            let value_of = |name: &str| if name == "data" { data } else { &replay.places.version }.to_owned();
            let mut part = draft.layout.rewritten(part).filled(value_of);
            if draft.layout.folder.is_none() {
                part = with_folder(&part, &call.folder, data, &replay.places.version);
            }
            for home in homes() {
                let private = format!("{}/home", replay.places.sandbox);
                part = with_folder(&part, bytes_of(home), &private, &replay.places.version);
            }
            part
        });
        let printed = bstr::join(program, parts);
        self.subject.setup.secrets.hide(printed).into_owned().into()
    }

    /// The workspace's own rules and its way with noise decide. `adjust` is applied to both sides.
    fn compare(
        &self,
        call: &Call,
        printed: &Printed,
        replays: &[Arc<Observation>],
        adjust: fn(&mut Streams),
    ) -> Result<Option<String>> {
        let with_streams = |observation: &Observation, change: &dyn Fn(&mut Streams)| {
            let mut changed = observation.clone();
            for exchange in changed.grains.iter_mut().flat_map(|grain| &mut grain.exchanges) {
                if let Output::Streams(streams) = &mut exchange.output {
                    change(streams);
                    adjust(streams);
                    // This text goes into the report.
                    streams.stdout = self.surroundings.privacy.hide_variables(&streams.stdout).into();
                    streams.stderr = self.surroundings.privacy.hide_variables(&streams.stderr).into();
                }
            }
            changed
        };
        let as_seen = |streams: &mut Streams| {
            for (stream, seen) in [(&mut streams.stdout, &printed.stdout), (&mut streams.stderr, &printed.stderr)] {
                match seen {
                    None => stream.clear(),
                    Some(seen) if is_cut_off(call) => stream.truncate(seen.len()),
                    Some(_) => {}
                }
            }
        };
        let mut recorded = with_streams(&replays[0], &|streams| {
            streams.stdout = printed.stdout.clone().unwrap_or_default();
            streams.stderr = printed.stderr.clone().unwrap_or_default();
        });
        recorded.period.start = call.period.start;
        recorded.period.end = call.period.end;
        let old = replays.iter().map(|replay| Arc::new(with_streams(replay, &as_seen))).collect();
        let samples = Samples { focus: Focus::Test, old, new: vec![Arc::new(recorded)] };
        let mut comparison = self.engine.store.comparer(&self.engine.workspace.config.rules).compare(&samples)?;
        // The files are the replay's on both sides.
        comparison.differences.retain(|section| section.part.grain().is_some());
        if comparison.outcome != Outcome::Differs || comparison.differences.is_empty() {
            return Ok(None);
        }
        for section in &mut comparison.differences {
            if let Some(channel) = section.part.channel() {
                section.title = channel.name().to_owned();
            }
        }
        Ok(Some(format!("printed something else (replay → call, on {})", comparison.summary())))
    }
}

fn write_copies(draft: &Draft, folder: &Path) -> std::io::Result<()> {
    for (place, copy) in &draft.copies {
        let path = folder.join(place);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(&path, &copy.bytes)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(if copy.is_executable { 0o755 } else { 0o644 }))?;
    }
    Ok(())
}

/// Whether its reader went away, as `head` does. Its grain prints the rest too.
pub(super) fn is_cut_off(call: &Call) -> bool {
    call.exit == Some(Exit::Signal(libc::SIGPIPE))
}

fn difference_in_ending(call: &Call, replay: &Observation) -> Option<String> {
    if replay.ending != Ending::Finished {
        return Some(text::one_line(&replay.ending.explained()));
    }
    if let Some(fault) = replay.idleness().or_else(|| replay.exchanges().find_map(|it| it.fault_of_script())) {
        return Some(format!("failed: {fault}"));
    }
    let exchange = replay.exchanges().last()?;
    let streams = exchange.streams()?;
    let is_its_signal =
        |exit: &&Exit| matches!(exit, Exit::Signal(signal) if exchange.exit == Some(Exit::Code(128 + signal)));
    let replayed = streams.calls.iter().find(is_its_signal).copied().or(exchange.exit)?;
    let recorded = call.exit?;
    if replayed == recorded || is_cut_off(call) {
        return None;
    }
    let complaint =
        streams.stderr.lines().next().map(|line| format!(" ({})", text::shortened(&text::visible(line), 120)));
    Some(format!("{replayed}{}, and the call with {}", complaint.unwrap_or_default(), recorded.brief()))
}

/// The lines of both streams, in an order that does not depend on which had them.
fn merge(streams: &mut Streams) {
    let mut lines: Vec<_> = streams.stdout.lines().chain(streams.stderr.lines()).collect();
    lines.sort_unstable();
    streams.stdout = bstr::join("\n", lines).into();
    streams.stderr.clear();
}

/// `text` with `new` wherever it names `folder`, other than on the way to the folder `kept`.
fn with_folder(text: &[u8], folder: &[u8], new: &str, kept: &str) -> Vec<u8> {
    let mut changed = Vec::new();
    let mut copied = 0;
    for start in text.find_iter(folder).filter(|_| folder.len() > 1) {
        if super::mentions::has_path_at(text, start, folder) && !text[start..].starts_with(kept.as_bytes()) {
            changed.extend([&text[copied..start], new.as_bytes()].concat());
            copied = start + folder.len();
        }
    }
    changed.extend(&text[copied..]);
    changed
}
