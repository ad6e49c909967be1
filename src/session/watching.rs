//! Doing something with its lookups watched, so that the watching never changes what it does.

use crate::inputs::Lookups;
use crate::model::Unknown;

/// Whether the paths that a sandbox's processes look up are noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watching {
    On,
    Off,
}

/// What some work gave, and what it looked up.
pub struct Watched<T> {
    pub value: T,
    pub lookups: Lookups,
}

/// Does `work` watched. If that may have got in its way, what it gave is dropped and it is done again.
pub async fn watched<T, E, F>(work: impl Fn(Watching) -> F, has_timed_out: fn(&T) -> bool) -> Result<Watched<T>, E>
where
    F: Future<Output = Result<Watched<T>, E>>,
{
    /// A shell that starts a pipeline is interrupted in about one session of ten.
    const TRIES: usize = 6;
    let mut tries = 0;
    let cause = loop {
        tries += 1;
        let done = work(Watching::On).await?;
        match done.lookups.unknown {
            // Killing it is the likely cause, and each further try would take as long.
            Some(Unknown::Interrupted) if has_timed_out(&done.value) => return Ok(done),
            Some(Unknown::Interrupted) if tries < TRIES => {}
            Some(cause @ (Unknown::Interrupted | Unknown::Hindered(_))) => break cause,
            None | Some(Unknown::Unseen(_) | Unknown::Changing(_)) => return Ok(done),
        }
    };
    Ok(Watched { value: work(Watching::Off).await?.value, lookups: Lookups::unknown(cause) })
}
