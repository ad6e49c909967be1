//! Why a call did not become a grain.

use std::fmt::{self, Display};

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::model::text::visible;
use crate::model::{Exit, limits};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// Completes "it could not be watched: …".
    Unwatched(String),
    StillRunning,
    /// The suite gave it a terminal of its own.
    Terminal,
    TestersInput,
    UnseenInput,
    /// It opened a named pipe, a socket or a device at this path.
    SpecialFile(BString),
    WritesOutside(BString),
    LargeFile(BString),
    LargeInput,
    /// It passes the limits of one call.
    TooMuch,
    /// The capture is at its limits.
    NoRoom,
    /// An argument, a variable, a link or its input names this path in the tester's home.
    NamesHome(BString),
    /// It holds the value of the tester's variable of this name.
    TestersVariable(String),
    Password,
    /// It ended by a signal that is no crash.
    Killed(Exit),
    /// Its grain did something else.
    NotReproduced {
        difference: String,
        uncopied: Option<Uncopied>,
    },
}

/// A file that a call read, and that its grain does not get.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Uncopied {
    AtHome(BString),
    Elsewhere(BString),
}

impl Cause {
    /// For programs.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Unwatched(_) => "unwatched",
            Self::StillRunning => "still_running",
            Self::Terminal => "terminal",
            Self::TestersInput | Self::NamesHome(_) | Self::TestersVariable(_) | Self::Password => "private",
            Self::UnseenInput => "unseen_input",
            Self::SpecialFile(_) | Self::WritesOutside(_) => "outside",
            Self::LargeFile(_) | Self::LargeInput | Self::TooMuch | Self::NoRoom => "limit",
            Self::Killed(_) => "killed",
            Self::NotReproduced { .. } => "not_reproduced",
        }
    }

    /// The path that it names, if any.
    pub(super) fn path_mut(&mut self) -> Option<&mut BString> {
        match self {
            Self::SpecialFile(path) | Self::WritesOutside(path) | Self::LargeFile(path) | Self::NamesHome(path) => {
                Some(path)
            }
            Self::NotReproduced { uncopied: Some(Uncopied::AtHome(path) | Uncopied::Elsewhere(path)), .. } => {
                Some(path)
            }
            _ => None,
        }
    }

    pub fn hint(&self) -> Option<String> {
        const PROJECT: &str = "if that belongs to the suite, name its folder with `--project`";
        match self {
            Self::NamesHome(_) | Self::WritesOutside(_) => Some(PROJECT.to_owned()),
            Self::NotReproduced { uncopied: Some(_), .. } => Some(PROJECT.to_owned()),
            Self::TestersVariable(name) => Some(format!("if that is no secret, capture without {name} set")),
            Self::NoRoom => Some("capture the suite in parts, each with its own `--name`".to_owned()),
            _ => None,
        }
    }
}

/// One line of harmless text.
impl Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file_limit = limits::mebibytes(limits::WORKSPACE_FILE);
        match self {
            Self::Unwatched(why) => write!(f, "it could not be watched: {}", visible(why)),
            Self::StillRunning => f.write_str("it was still running when the command ended"),
            Self::Terminal => f.write_str("the suite gave it a terminal, and a grain has none"),
            Self::TestersInput => f.write_str("it read your own standard input"),
            Self::UnseenInput => f.write_str("it had the kernel move its input, which so could not be seen"),
            Self::SpecialFile(path) => write!(f, "it used {}, which is no plain file", visible(path)),
            Self::WritesOutside(path) => write!(f, "it wrote to {}, outside the project", visible(path)),
            Self::LargeFile(path) => write!(f, "{} is larger than the limit of {file_limit}", visible(path)),
            Self::LargeInput => write!(f, "its input is larger than the limit of {file_limit}"),
            Self::TooMuch => {
                let bytes = limits::mebibytes(limits::CALL_BYTES);
                write!(f, "it used more than the limit of {} paths or {bytes}", limits::CALL_PATHS)
            }
            Self::NoRoom => {
                let bytes = limits::mebibytes(limits::CAPTURE_BYTES);
                write!(f, "the capture had reached its limit of {} calls or {bytes}", limits::CAPTURED_CALLS)
            }
            Self::NamesHome(path) => write!(f, "it was given {}, in your home folder", visible(path)),
            Self::TestersVariable(name) => write!(f, "it was given the value of your variable {}", visible(name)),
            Self::Password => f.write_str("it was given the password of a `[[user]]`"),
            Self::Killed(exit) => write!(f, "it {exit}, which no grain would send"),
            Self::NotReproduced { difference, uncopied } => {
                write!(f, "its replay {difference}")?;
                match uncopied {
                    Some(Uncopied::AtHome(path)) => write!(f, "; it had read {}, in your home folder", visible(path)),
                    Some(Uncopied::Elsewhere(path)) => {
                        write!(f, "; it had read {}, outside the project", visible(path))
                    }
                    None => Ok(()),
                }
            }
        }
    }
}
