//! What a call reads from the descriptors that it starts with, and what it prints.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileTypeExt;

use super::call::{Call, CallInput, Outputs, bytes_of};
use super::cause::Cause;
use super::originals::Originals;
use super::settings::Settings;
use super::zones::Zone;
use crate::inputs::Purpose;
use crate::model::limits;
use crate::session::{Descriptor, Direction, FileId, Transfer};

#[derive(Default)]
pub(super) struct CallStreams {
    sources: Vec<Source>,
    stdout: Sink,
    stderr: Sink,
}

/// A descriptor that the call may read.
struct Source {
    descriptor: Descriptor,
    state: SourceState,
}

enum SourceState {
    /// Reading it has this consequence.
    Forbidden(Cause),
    /// A file of which nothing has been kept yet.
    Unread,
    Kept(CallInput),
    /// What has been read of a pipe, once it has been read at all.
    Piped(Option<Vec<u8>>),
}

/// Standard output or standard error.
#[derive(Default)]
struct Sink {
    file: Option<FileId>,
    /// `None` if it cannot be compared with a replay's.
    printed: Option<Vec<u8>>,
}

impl CallStreams {
    pub fn new(mut descriptors: Vec<Descriptor>, settings: &Settings, originals: &mut Originals) -> Self {
        let mut streams = Self::default();
        descriptors.sort_by_key(|descriptor| descriptor.number);
        for descriptor in descriptors {
            let file = FileId::of(&descriptor.metadata);
            if descriptor.is_terminal && descriptor.number <= 2 && !settings.testers_terminals.contains(&file) {
                originals.refuse(Cause::Terminal);
            }
            match descriptor.number {
                1 => streams.stdout = Sink::new(&descriptor),
                2 => streams.stderr = Sink::new(&descriptor),
                _ => streams.sources.extend(Source::new(descriptor, settings)),
            }
        }
        // A program can map a file, or ask for its size, and never read it.
        let input = streams.sources.first_mut().filter(|source| source.descriptor.number == 0);
        if let Some(input) = input.filter(|input| input.descriptor.position == 0) {
            input.keep_if_unread(originals);
        }
        streams
    }

    fn source(&mut self, file: FileId) -> Option<&mut Source> {
        self.sources.iter_mut().find(|source| FileId::of(&source.descriptor.metadata) == file)
    }

    fn sink(&mut self, transfer: Transfer) -> Option<&mut Sink> {
        let is_stdout = self.stdout.file == Some(transfer.file);
        if self.stderr.file == Some(transfer.file) && (transfer.descriptor == 2 || !is_stdout) {
            return Some(&mut self.stderr);
        }
        is_stdout.then_some(&mut self.stdout)
    }

    pub fn wants(&mut self, transfer: Transfer, originals: &mut Originals) -> bool {
        if transfer.direction == Direction::Write {
            return self.sink(transfer).is_some_and(|sink| sink.printed.is_some());
        }
        let Some(source) = self.source(transfer.file) else { return false };
        // The call may have opened the same file by its name.
        if source.descriptor.number == transfer.descriptor {
            source.keep_if_unread(originals);
        }
        matches!(source.state, SourceState::Piped(_) | SourceState::Forbidden(_))
    }

    pub fn add(&mut self, transfer: Transfer, bytes: Option<&[u8]>, originals: &mut Originals) {
        if transfer.direction == Direction::Write {
            if let Some(sink) = self.sink(transfer) {
                sink.add(bytes);
            }
        } else if let Some(source) = self.source(transfer.file) {
            source.add(bytes, originals);
        }
    }

    pub fn file_in(self, call: &mut Call, originals: &mut Originals) {
        for source in self.sources {
            let input = match source.state {
                SourceState::Kept(input) => input,
                SourceState::Piped(Some(bytes)) => CallInput::Pipe(originals.add_content(bytes)),
                _ => continue,
            };
            call.inputs.insert(source.descriptor.number, input);
        }
        let are_merged = self.stdout.file.is_some() && self.stdout.file == self.stderr.file;
        let is_whole = !are_merged || (self.stdout.printed.is_some() && self.stderr.printed.is_some());
        let mut keep = |sink: Sink| sink.printed.filter(|_| is_whole).map(|bytes| originals.contents.add(bytes));
        call.outputs = Outputs { stdout: keep(self.stdout), stderr: keep(self.stderr), are_merged };
    }
}

impl Source {
    /// `None` for what gives a grain nothing, such as `/dev/null`.
    fn new(descriptor: Descriptor, settings: &Settings) -> Option<Self> {
        let kind = descriptor.metadata.file_type();
        let at_home = descriptor.path.as_deref().filter(|path| settings.zones.zone_of(path) == Zone::Home);
        let state = if descriptor.is_terminal || settings.testers_input == Some(FileId::of(&descriptor.metadata)) {
            SourceState::Forbidden(Cause::TestersInput)
        } else if let Some(path) = at_home {
            SourceState::Forbidden(Cause::NamesHome(bytes_of(path).into()))
        } else if kind.is_file() {
            SourceState::Unread
        } else if kind.is_dir() {
            return None;
        } else {
            SourceState::Piped(None)
        };
        let is_null = kind.is_char_device()
            && std::fs::metadata("/dev/null").is_ok_and(|null| FileId::of(&null) == FileId::of(&descriptor.metadata));
        (!is_null).then_some(Self { descriptor, state })
    }

    fn keep_if_unread(&mut self, originals: &mut Originals) {
        if !matches!(self.state, SourceState::Unread) {
            return;
        }
        let whole = self.descriptor.path.as_deref().filter(|_| self.descriptor.position == 0);
        if let Some(path) = whole {
            originals.note_given(path);
        }
        if let Some(path) = whole.and_then(|path| originals.note(path, Purpose::Read)) {
            self.state = SourceState::Kept(CallInput::File(bytes_of(&path).into()));
            return;
        }
        self.state = match self.rest_of_file() {
            Ok(bytes) if bytes.len() > limits::WORKSPACE_FILE => SourceState::Forbidden(Cause::LargeInput),
            Ok(bytes) => SourceState::Kept(CallInput::UnnamedFile(originals.add_content(bytes))),
            Err(_) => SourceState::Forbidden(Cause::UnseenInput),
        };
    }

    /// It is opened anew, so that the call's own position stays where it is.
    fn rest_of_file(&self) -> io::Result<Vec<u8>> {
        let mut file = File::open(&self.descriptor.handle)?;
        file.seek(SeekFrom::Start(self.descriptor.position))?;
        let mut bytes = Vec::new();
        file.take(limits::WORKSPACE_FILE as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn add(&mut self, bytes: Option<&[u8]>, originals: &mut Originals) {
        match (&mut self.state, bytes) {
            (SourceState::Forbidden(_), Some([])) | (SourceState::Unread | SourceState::Kept(_), _) => {}
            (SourceState::Forbidden(cause), _) => originals.refuse(cause.clone()),
            (SourceState::Piped(_), None) => originals.refuse(Cause::UnseenInput),
            (SourceState::Piped(read), Some(bytes)) => {
                let read = read.get_or_insert_default();
                read.extend_from_slice(bytes);
                if read.len() > limits::WORKSPACE_FILE {
                    originals.refuse(Cause::LargeInput);
                }
            }
        }
    }
}

impl Sink {
    /// A program prints other things on a terminal. Whatever it starts may have `/dev/null` for its own reasons.
    fn new(descriptor: &Descriptor) -> Self {
        if descriptor.metadata.file_type().is_char_device() {
            return Self::default();
        }
        Self { file: Some(FileId::of(&descriptor.metadata)), printed: Some(Vec::new()) }
    }

    fn add(&mut self, bytes: Option<&[u8]>) {
        match (&mut self.printed, bytes) {
            (Some(printed), Some(bytes)) if printed.len() + bytes.len() <= limits::WORKSPACE_FILE => {
                printed.extend_from_slice(bytes);
            }
            _ => self.printed = None,
        }
    }
}
