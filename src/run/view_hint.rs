//! Telling the tester, once in a run, that the data directory needs a view.

use std::sync::OnceLock;

use tokio::sync::Notify;

use crate::compare::{Comparison, Contents, Focus, Part, Samples};
use crate::model::{Area, Changes, Entry, Result, Rules, limits, text, unlike};
use crate::store::Store;

/// Comparing, and confirming, more bytes than this takes seconds for each test.
const LARGE: u64 = 8 << 20;
/// Fewer noisy files are better served by the masks that `noise` proposes.
const NOISY_FILES: usize = 3;
const ADVICE: &str = "Give it a `[[view]]` that prints what it holds. With `live = true` a view asks the running \
    server, as `pg_dump` does, and the files are neither compared nor stored.";

#[derive(Default)]
pub(super) struct ViewHint {
    text: OnceLock<String>,
    arisen: Notify,
}

impl ViewHint {
    pub fn text(&self) -> Option<&str> {
        self.text.get().map(String::as_str)
    }

    /// Returns once, when there is a hint. The test that gave reason for it may be far from over.
    pub async fn arises(&self) {
        self.arisen.notified().await;
    }

    /// Looks at how much of the data directory is about to be compared.
    pub fn consider_size(&self, samples: &Samples, rules: &Rules, store: &Store) -> Result<()> {
        if self.text().is_some() {
            return Ok(());
        }
        let old = &samples.old[0];
        let new = &samples.new[0];
        if new.has_too_much_data {
            self.give("is past a limit on its size");
        }
        let bytes = match samples.focus {
            Focus::Test => unlike_bytes(&old.changes, &new.changes),
            Focus::StartState if old.start != new.start => {
                let old = store.start_state(&old.start)?;
                let new = store.start_state(&new.start)?;
                let compared =
                    unlike(&old.tree, &new.tree).filter(|path| !rules.ignores(&Area::Data.file((*path).clone())));
                compared.filter_map(|path| new.tree.get(path)).map(bytes_of).sum()
            }
            Focus::StartState | Focus::Banner => 0,
        };
        if bytes >= LARGE {
            self.give(&format!(
                "has {} in files that differ, which are slow to compare",
                limits::mebibytes(bytes as usize)
            ));
        }
        Ok(())
    }

    pub fn consider_noise(&self, comparison: &Comparison) {
        let is_data = |part: &Part| matches!(part, Part::File(file) if file.area == Area::Data);
        let noisy = comparison.noise.iter().filter(|noise| is_data(&noise.evidence.part)).count();
        if noisy >= NOISY_FILES {
            self.give(&format!("has {} that the old version never leaves alike", text::counted(noisy, "file")));
        }
    }

    fn give(&self, reason: &str) {
        if self.text.set(format!("The data directory {reason}. {ADVICE}")).is_ok() {
            self.arisen.notify_one();
        }
    }
}

fn unlike_bytes(old: &Changes, new: &Changes) -> u64 {
    let unlike = new.iter().filter(|(path, entry)| old.get(*path) != Some(entry));
    unlike.filter_map(|(_, entry)| entry.as_ref()).map(bytes_of).sum()
}

fn bytes_of(entry: &Entry) -> u64 {
    if let Entry::File { size, .. } = entry { *size } else { 0 }
}
