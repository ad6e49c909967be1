//! What controllers and workers say to each other.
//!
//! [`Call`] and [`Presence`] are JSON, so that any release can read which release the other is. The rest is postcard,
//! and passes only between equal releases.

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::objects::Parcel;
use crate::coverage::Counters;
use crate::model::{
    Context, CorpusFile, Grain, Hash, InputFile, Observation, Overlap, Result, Secrets, Step, Unknown, User,
};
use crate::session::{LiveStatus, Pace};
use crate::subject::Machine;

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
pub const CALLS: &str = "gristmill.calls";
pub const PRESENCES: &str = "gristmill.workers";

/// How often calls, presences and signs of progress are sent.
pub const BEAT: Duration = Duration::from_secs(1);
/// A job with no sign of progress for this long goes to another worker.
pub const ACK_WAIT: Duration = Duration::from_secs(5);
/// How long a session that has conflicts may go on after its worker last asked for leave. The controller waits a beat
/// longer before it lets another worker begin.
pub const LEASE: Duration = Duration::from_secs(4);

/// A controller's invitation to its space.
#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub space: u64,
    #[serde(flatten)]
    pub kind: Kind,
    /// The workers that must take none of its jobs.
    pub barred: Vec<u64>,
    pub is_over: bool,
}

/// What a controller and its workers must have in common.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kind {
    release: String,
    machine: String,
}

impl Kind {
    pub fn here() -> Self {
        Self { release: RELEASE.to_owned(), machine: Machine::here().to_string() }
    }

    /// Why a worker of this kind cannot serve `controller`.
    pub fn mismatch(&self, controller: &Self) -> Option<String> {
        if self.release != controller.release {
            return Some(format!("it runs Gristmill {}, and the controller {}", self.release, controller.release));
        }
        (self != controller)
            .then(|| format!("its machine is {}, and the controller's {}", self.machine, controller.machine))
    }
}

/// A worker's sign of life.
#[derive(Clone, Serialize, Deserialize)]
pub struct Presence {
    pub id: u64,
    pub name: String,
    #[serde(flatten)]
    pub kind: Kind,
    pub seats: usize,
    /// The jobs that it has begun and not handed in, for any controller.
    pub running: Vec<u64>,
    pub is_leaving: bool,
}

/// One session to run.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub id: u64,
    pub bundle: Hash,
    pub start: Hash,
    pub script: Parcel,
    /// Those of the script's users. They are apart from it, because a long script goes through the object store.
    /// Empty if the queue is on the server's disk: then the worker asks for them.
    pub passwords: Vec<String>,
    pub pace: Pace,
    pub is_watched: bool,
    /// Set if other sessions must not overlap it. Then it runs only under a lease from the controller.
    pub has_conflicts: bool,
    /// Set if it may have been queued before.
    pub is_repeat: bool,
}

/// A test without its passwords. The first user logs in first.
#[derive(Serialize, Deserialize)]
pub struct Script {
    users: Vec<String>,
    steps: Vec<ScriptStep>,
    /// How many of the last users are there only so that their passwords are hidden.
    hidden: usize,
}

#[derive(Serialize, Deserialize)]
struct ScriptStep {
    grain: Arc<Grain>,
    /// An index of the script's users.
    user: usize,
    file: Option<Arc<CorpusFile>>,
    overlap: Overlap,
}

impl Script {
    pub fn with_passwords((first, steps): (&User, &[Step]), secrets: &Secrets) -> (Self, Vec<String>) {
        let mut users = vec![first];
        let mut indexed = Vec::new();
        for Step { grain, user, file, overlap } in steps {
            let index = users.iter().position(|known| *known == &**user).unwrap_or(users.len());
            users.extend((index == users.len()).then_some(&**user));
            indexed.push(ScriptStep { grain: Arc::clone(grain), user: index, file: file.clone(), overlap: *overlap });
        }
        let hidden = secrets.users().count();
        users.extend(secrets.users());
        let (users, passwords) = users.into_iter().map(|user| (user.name.clone(), user.password.clone())).unzip();
        (Self { users, steps: indexed, hidden }, passwords)
    }

    pub fn secrets(&self, passwords: &[String]) -> Secrets {
        let user = |(name, password): (&String, &String)| User { name: name.clone(), password: password.clone() };
        let hidden = self.users.iter().zip(passwords).skip(self.users.len().saturating_sub(self.hidden));
        Secrets::default().with(&hidden.map(user).collect::<Vec<_>>())
    }

    pub fn into_steps(self, passwords: &[String]) -> Option<(Arc<User>, Vec<Step>)> {
        let user = |(name, password): (String, &String)| Arc::new(User { name, password: password.clone() });
        let users: Vec<_> = self.users.into_iter().zip(passwords).map(user).collect();
        let step = |ScriptStep { grain, user, file, overlap }| {
            Some(Step { grain, user: users.get(user)?.clone(), file, overlap })
        };
        let steps = self.steps.into_iter().map(step);
        Some((users.first()?.clone(), steps.collect::<Option<_>>()?))
    }
}

/// What a session left: its observation, and the blobs that the controller may not have.
#[derive(Serialize, Deserialize)]
pub struct Harvest {
    #[serde(with = "crate::store::encoding::nested")]
    pub observation: Observation,
    pub blobs: Vec<bstr::BString>,
    /// Of an instrumented build.
    pub counters: Vec<Counters>,
    /// By the worker's own paths.
    pub inputs: Result<Vec<InputFile>, Unknown>,
}

/// One taking of a job. A job may be taken more than once, even by the same worker.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub job: u64,
    pub ticket: u64,
}

/// From a worker to the controller.
#[derive(Serialize, Deserialize)]
pub enum Ask {
    /// Put this in the object store.
    Offer(Hash),
    /// May this job, which another worker may have had, begin? It is suspect if that worker gave no sign of life.
    Begin {
        turn: Turn,
        is_suspect: bool,
    },
    /// May it go on? A yes renews its lease.
    GoOn(Turn),
    HandIn {
        turn: Turn,
        worker: u64,
        harvest: Result<Parcel, String>,
    },
    /// The worker cannot run the controller's versions, for this reason.
    Resign {
        worker: u64,
        reason: String,
    },
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    Yes,
    /// The job needs no more work.
    No,
    /// The job's lease has gone to a later turn.
    Taken,
    Later,
    Failed(String),
}

/// A worker's answer to a controller that looks in on a job.
#[derive(Serialize, Deserialize)]
pub struct Glimpse {
    pub text: bstr::BString,
    pub status: LiveStatus,
    /// Any screen, as the store encodes it. Empty if it is too large for a message.
    pub screen: Vec<u8>,
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(message).expect("plain data always serializes")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).context("a message cannot be read; is Gristmill the same build on every machine?")
}

pub fn json(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("plain data always serializes")
}
