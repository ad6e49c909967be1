//! The flags that say where sessions run and how many at once, for every command that runs them.

use std::ffi::OsStr;
use std::sync::Arc;

use clap::builder::{RangedU64ValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, Args, Command};

use crate::model::{Result, limits};
use crate::run::{Engine, Options, Server};
use crate::store::Store;
use crate::workspace::Workspace;

#[derive(Args)]
pub(super) struct Spread {
    /// How many sessions run at once [default: 4 for each processor, or what the workers can take]
    #[arg(long, short, value_name = "N", value_parser = jobs())]
    pub jobs: Option<usize>,
    /// Run the sessions on the workers of this NATS server
    #[arg(long, value_name = "URL", value_parser = ServerParser)]
    pub nats: Option<Server>,
}

impl Spread {
    pub fn options(&self) -> Options {
        Options { jobs: self.jobs, nats: self.nats.clone(), ..Options::default() }
    }
}

/// An engine on the workspace's own store.
pub(super) fn engine(workspace: &Arc<Workspace>, options: Options) -> Result<Engine> {
    Engine::new(Arc::clone(workspace), Arc::new(Store::open(&workspace.state_folder())?), options)
}

pub(super) fn jobs() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=limits::JOBS as u64)
}

/// clap's own error would repeat the URL, with any password in it.
#[derive(Clone)]
pub(super) struct ServerParser;

impl TypedValueParser for ServerParser {
    type Value = Server;

    fn parse_ref(&self, command: &Command, _: Option<&Arg>, url: &OsStr) -> Result<Server, clap::Error> {
        let refusal = |problem| command.clone().error(ErrorKind::ValueValidation, format!("--nats: {problem}"));
        url.to_string_lossy().parse().map_err(refusal)
    }
}
