//! Which files were open for writing, through inotify. A write through `mmap` need not move any of a file's times.

use std::collections::{HashMap, HashSet};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::LazyLock;

use bstr::BString;
use parking_lot::Mutex;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use crate::session::system::{Watch, Written};

/// One for the process, since a user may have only a few, and closing one takes milliseconds.
static WATCHER: LazyLock<Option<Mutex<Watcher>>> = LazyLock::new(|| {
    let descriptor = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
    Some(Mutex::new(Watcher { descriptor, folders: HashMap::new() }))
});

struct Watcher {
    descriptor: OwnedFd,
    folders: HashMap<Watch, Written>,
}

pub(super) fn watch(folder: &Path) -> Option<Watch> {
    let mut watcher = WATCHER.as_ref()?.lock();
    let flags = WatchFlags::CLOSE_WRITE | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
    let watch = Watch(inotify::add_watch(&watcher.descriptor, folder, flags).ok()?);
    watcher.folders.entry(watch).or_insert_with(|| Written::These(HashSet::new()));
    Some(watch)
}

pub(super) fn take(watches: &[Watch]) -> Vec<Written> {
    let Some(watcher) = WATCHER.as_ref() else { return Vec::new() };
    let mut watcher = watcher.lock();
    watcher.catch_up();
    let take = |watch| match watcher.folders.get_mut(watch) {
        Some(written) => std::mem::replace(written, Written::These(HashSet::new())),
        None => Written::Unknown,
    };
    watches.iter().map(take).collect()
}

impl Watcher {
    fn catch_up(&mut self) {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut events = inotify::Reader::new(&self.descriptor, &mut buffer);
        while let Ok(event) = events.next() {
            let watch = Watch(event.wd());
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                for written in self.folders.values_mut() {
                    *written = Written::Unknown;
                }
            } else if event.events().contains(ReadFlags::IGNORED) {
                self.folders.remove(&watch);
            } else if let (Some(Written::These(names)), Some(name)) = (self.folders.get_mut(&watch), event.file_name())
            {
                names.insert(BString::from(name.to_bytes()));
            }
        }
    }
}
