//! Making the record of one call from what the tracer sees it do.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::{BString, ByteSlice};
use jiff::Timestamp;
use rustix::fs::Access;

use super::call::{Call, CallFiles, Outputs};
use super::cause::Cause;
use super::mentions::absolute_paths_in;
use super::originals::Originals;
use super::stand_in::Announcement;
use super::streams::CallStreams;
use super::tracer::Tracer;
use super::variables::{SuiteVariables, finds_code, is_runners};
use crate::inputs::{LookupObserver, Purpose, as_path};
use crate::model::{Exit, Period, Unknown};
use crate::session::{CallObserver, Descriptor, Transfer};

pub(super) struct Observer<'a> {
    tracer: &'a Tracer,
    number: usize,
    call: Call,
    originals: Originals<'a>,
    streams: CallStreams,
    /// Whether the stand-in has been seen to run the subject's program.
    has_started: bool,
}

impl<'a> Observer<'a> {
    pub fn new(tracer: &'a Tracer, announcement: Announcement) -> Self {
        let now = Timestamp::now().as_millisecond();
        let call = Call {
            other_name: announcement.other_name,
            arguments: announcement.arguments,
            variables: SuiteVariables::of(&announcement.variables, &tracer.variables),
            folder: announcement.folder,
            files: CallFiles::default(),
            is_input_closed: announcement.is_input_closed,
            inputs: BTreeMap::new(),
            outputs: Outputs::default(),
            exit: None,
            period: Period { start: now, end: now, utc_offset: 0 },
            has_nested_calls: false,
            obstacle: None,
        };
        let number = tracer.begin(call.clone());
        let mut originals = Originals::new(&tracer.settings, as_path(&call.folder));
        note_given_paths(&call, &mut originals);
        Self { tracer, number, call, originals, streams: CallStreams::default(), has_started: false }
    }

    /// Those that the call starts with.
    pub fn note_descriptors(&mut self, descriptors: Vec<Descriptor>) {
        self.streams = CallStreams::new(descriptors, &self.tracer.settings, &mut self.originals);
    }

    pub fn end_unwatched(&mut self, why: String) {
        self.originals.refuse(Cause::Unwatched(why));
        self.finish();
    }

    fn finish(&mut self) {
        let mut call = self.call.clone();
        call.period.end = Timestamp::now().as_millisecond();
        std::mem::take(&mut self.streams).file_in(&mut call, &mut self.originals);
        call.files = std::mem::take(&mut self.originals.files);
        call.obstacle = self.originals.obstacle.take();
        self.tracer.finish(self.number, call, std::mem::take(&mut self.originals.contents));
    }

    fn is_stand_in(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| real == self.tracer.settings.stand_in)
    }
}

fn note_given_paths(call: &Call, originals: &mut Originals) {
    let folder = as_path(&call.folder);
    if folder.is_absolute() {
        originals.note_given(folder);
    }
    for argument in &call.arguments {
        let value = argument.split_once_str("=").map(|(_, value)| value);
        for name in [argument.as_slice()].into_iter().chain(value) {
            let path = folder.join(as_path(name));
            if path.is_absolute() && (path.is_file() || (path.is_dir() && name != b".")) {
                originals.note_given(&path);
            }
        }
    }
    let is_for_subject = |name: &BString| !is_runners(name) && !finds_code(name) && name != "PATH";
    let values = call.variables.set.iter().filter(|(name, _)| is_for_subject(name)).map(|(_, value)| value);
    let in_arguments = call.arguments.iter().flat_map(|argument| absolute_paths_in(argument));
    // A suite names its helpers in variables that every call inherits. One that the call runs is copied then.
    let in_values = values.flat_map(|value| absolute_paths_in(value)).filter(|path| !is_program(path));
    for path in in_arguments.chain(in_values) {
        originals.note_given(path);
    }
}

fn is_program(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok()
}

impl LookupObserver for Observer<'_> {
    fn look_up(&mut self, _thread: i32, path: &[u8], purpose: Purpose, _program: &dyn Fn() -> BString) {
        let path = as_path(path);
        if purpose == Purpose::Run {
            self.call.has_nested_calls |= self.has_started && self.is_stand_in(path);
            self.has_started = true;
        }
        self.originals.note(path, purpose);
    }

    fn miss(&mut self, cause: Unknown) {
        self.originals.refuse(Cause::Unwatched(cause.to_string()));
    }
}

impl CallObserver for Observer<'_> {
    fn wants(&mut self, transfer: Transfer) -> bool {
        self.has_started && self.originals.obstacle.is_none() && self.streams.wants(transfer, &mut self.originals)
    }

    fn transferred(&mut self, transfer: Transfer, bytes: Option<&[u8]>) {
        self.streams.add(transfer, bytes, &mut self.originals);
    }

    fn ended(&mut self, exit: Exit) {
        self.call.exit = Some(exit);
        match exit {
            _ if self.has_started => {}
            Exit::Signal(_) => self.originals.refuse(Cause::Killed(exit)),
            Exit::Code(_) => self.originals.refuse(Cause::Unwatched("the system refuses a seccomp filter".to_owned())),
        }
        self.finish();
    }
}
