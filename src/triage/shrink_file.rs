//! The least of a file that still passes a check.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::pieces::{Cut, keeping};
use super::reduce::reduce;
use crate::model::{Hash, Problem, Result, limits};

/// What is left of a file.
pub(super) struct Remains {
    pub bytes: Vec<u8>,
    /// False if the search stopped at its limit.
    pub is_least: bool,
}

/// Cuts `bytes`, which pass, in every way in turn, until no way removes anything.
pub(super) async fn shrink_file<Check: Future<Output = Result<bool>>>(
    bytes: Vec<u8>,
    passes: impl Fn(Vec<u8>) -> Check,
) -> Result<Remains> {
    let trials = Trials { answers: Mutex::default(), least: Mutex::new(bytes.clone()) };
    match reduce_fully(bytes, &trials, &passes).await {
        Ok(bytes) => Ok(Remains { bytes, is_least: true }),
        Err(_) if trials.is_at_limit() => Ok(Remains { bytes: trials.least.into_inner(), is_least: false }),
        Err(trouble) => Err(trouble),
    }
}

async fn reduce_fully<Check: Future<Output = Result<bool>>>(
    mut bytes: Vec<u8>,
    trials: &Trials,
    passes: &impl Fn(Vec<u8>) -> Check,
) -> Result<Vec<u8>> {
    loop {
        let size = bytes.len();
        for cut in Cut::all() {
            let pieces = cut.pieces(&bytes);
            let check = |kept: Vec<usize>| {
                let (bytes, pieces) = (&bytes, &pieces);
                async move { trials.check(keeping(bytes, pieces, &kept), passes).await }
            };
            let kept = reduce((0..pieces.len()).collect(), check).await?;
            bytes = keeping(&bytes, &pieces, &kept);
        }
        if bytes.len() == size {
            return Ok(bytes);
        }
    }
}

/// The candidates that have been tried. Unlike cuts often leave the same.
struct Trials {
    answers: Mutex<HashMap<Hash, bool>>,
    least: Mutex<Vec<u8>>,
}

impl Trials {
    fn is_at_limit(&self) -> bool {
        self.answers.lock().len() >= limits::FILE_CANDIDATES
    }

    async fn check<Check: Future<Output = Result<bool>>>(
        &self,
        candidate: Vec<u8>,
        passes: &impl Fn(Vec<u8>) -> Check,
    ) -> Result<bool> {
        let hash = Hash::of(&candidate);
        if let Some(answer) = self.answers.lock().get(&hash) {
            return Ok(*answer);
        }
        if self.is_at_limit() {
            return Err(Problem::new("too many candidates").into());
        }
        let answer = passes(candidate.clone()).await?;
        self.answers.lock().insert(hash, answer);
        let mut least = self.least.lock();
        if answer && candidate.len() < least.len() {
            *least = candidate;
        }
        Ok(answer)
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;
    use futures_util::FutureExt;

    use super::*;

    fn shrunk(text: &[u8], passes: impl Fn(&[u8]) -> bool) -> Remains {
        let check = |candidate: Vec<u8>| std::future::ready(Ok(passes(&candidate)));
        shrink_file(text.to_vec(), check).now_or_never().unwrap().unwrap()
    }

    #[test]
    fn a_document_that_must_stay_valid_loses_its_members_and_its_nesting() {
        let text =
            br#"{"name": "x", "rows": [{"id": 1, "tags": ["a", "b"]}, {"id": 2, "rate": [7, -0.0, 9]}], "n": 2}"#;
        let passes = |text: &[u8]| serde_json::from_slice::<serde_json::Value>(text).is_ok() && text.contains_str("-0");
        let left = shrunk(text, passes).bytes;
        assert_eq!(left.as_bstr(), "-0");
    }

    #[test]
    fn bytes_that_are_no_text_are_cut_too() {
        let text: Vec<u8> = (0..=255).cycle().take(3000).collect();
        assert_eq!(shrunk(&text, |text| text.contains_str([0xfe, 0xff, 0])).bytes, [0xfe, 0xff, 0]);
    }
}
