//! What the processes of a build read and made in its folder. That tells whether a later build did all that it should.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BStr, BString, ByteSlice};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Purpose;

/// The programs that read a source only to compile it, and their caches. A name may go on with a version, or follow a
/// target.
const COMPILERS: [&str; 8] = ["cc1", "cc1plus", "clang", "clang++", "rustc", "ccache", "sccache", "distcc"];
/// It reads every file to tell whether the checkout is clean, and makes nothing of them.
const GIT: &str = "git";
/// What archivers and linkers take.
const OBJECTS: [&str; 3] = [".o", ".a", ".obj"];

/// All names are relative to the build's folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BuildSteps {
    /// Each file that a compiler read, with the sources that it was compiling. Those are the first files that it read.
    pub compiled_into: BTreeMap<BString, BTreeSet<BString>>,
    /// What any other program read.
    pub read_by_others: BTreeSet<BString>,
    /// Each object file or archive, with what the processes that read it wrote.
    pub linked_into: BTreeMap<BString, BTreeSet<BString>>,
    pub written: BTreeSet<BString>,
}

#[derive(Default)]
struct Thread {
    source: Option<BString>,
    objects: BTreeSet<BString>,
    written: BTreeSet<BString>,
}

pub(super) struct BuildRecorder {
    /// It ends in a slash.
    folder: BString,
    threads: HashMap<i32, Thread>,
    steps: BuildSteps,
}

fn is_compiler(program: &BStr) -> bool {
    program.split_str("-").any(|part| COMPILERS.iter().any(|name| part == name.as_bytes()))
}

impl BuildRecorder {
    pub fn new(folder: &[u8]) -> Self {
        Self { folder: [folder, b"/"].concat().into(), threads: HashMap::default(), steps: BuildSteps::default() }
    }

    /// `path` holds no links, and is a file unless it is to be written. `program` gives the file name of the caller's.
    pub fn note(&mut self, thread: i32, path: &[u8], purpose: Purpose, program: impl FnOnce() -> BString) {
        if purpose == Purpose::Run {
            self.end(thread);
        }
        let Some(name) = path.strip_prefix(self.folder.as_slice()).map(BString::from) else { return };
        let thread = self.threads.entry(thread).or_default();
        match purpose {
            Purpose::Look | Purpose::List | Purpose::Remove => {}
            Purpose::Create | Purpose::Replace | Purpose::Append => {
                thread.written.insert(name.clone());
                self.steps.written.insert(name);
            }
            Purpose::Run => drop(self.steps.read_by_others.insert(name)),
            Purpose::Read => {
                let program = program();
                if is_compiler(program.as_bstr()) {
                    let source = thread.source.get_or_insert_with(|| name.clone());
                    self.steps.compiled_into.entry(name).or_default().insert(source.clone());
                } else if program != GIT {
                    if OBJECTS.iter().any(|ending| name.ends_with_str(ending)) {
                        thread.objects.insert(name.clone());
                    }
                    self.steps.read_by_others.insert(name);
                }
            }
        }
    }

    fn end(&mut self, thread: i32) {
        let Some(Thread { objects, written, .. }) = self.threads.remove(&thread) else { return };
        for object in objects {
            self.steps.linked_into.entry(object).or_default().extend(written.iter().cloned());
        }
    }

    pub fn finish(mut self) -> BuildSteps {
        for thread in Vec::from_iter(self.threads.keys().copied()) {
            self.end(thread);
        }
        self.steps
    }
}
