//! `gristmill worker`

use std::path::PathBuf;

use clap::Args;

use super::context::{Interrupts, tell};
use super::spread::{ServerParser, jobs};
use crate::model::{Problem, Result};
use crate::report::Status;
use crate::run::{self, Server, WorkerSettings};
use crate::session::{Pool, host_name, jobs_within_limit};
use crate::store::is_on_network;

/// Runs sessions for any command that is given the same `--nats`, until it is interrupted
#[derive(Args)]
pub(super) struct Worker {
    /// The NATS server. One that is not on loopback needs tls:// and credentials
    #[arg(long, value_name = "URL", value_parser = ServerParser)]
    nats: Server,
    /// How many sessions run at once [default: 4 for each processor]
    #[arg(long, short, value_name = "N", value_parser = jobs())]
    jobs: Option<usize>,
    /// What controllers call it [default: the host's name and the process id]
    #[arg(long)]
    name: Option<String>,
    /// Where it keeps what it is sent [default: gristmill/worker/HOST in the XDG cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

impl Worker {
    pub async fn execute(self) -> Result<Status> {
        let mut interrupts = Interrupts::new()?;
        let settings = WorkerSettings {
            server: self.nats,
            name: self.name.unwrap_or_else(|| format!("{}/{}", host_name(), std::process::id())),
            jobs: self.jobs.map_or_else(Pool::default_jobs, jobs_within_limit),
            cache: cache_folder(self.cache)?,
        };
        run::Worker::connect(settings, tell).await?.serve(interrupts.next()).await?;
        Ok(Status::Interrupted)
    }
}

/// Where hosts may share the folder, each has one of its own below it.
fn cache_folder(named: Option<PathBuf>) -> Result<PathBuf> {
    let homeless = || Problem::new("there is no home folder for the cache").hint("name a folder with --cache");
    let shared = match named {
        Some(folder) if !is_on_network(&folder) => return Ok(folder),
        Some(folder) => folder,
        None => default_cache().ok_or_else(homeless)?,
    };
    Ok(shared.join(host_name().replace('/', "_")))
}

fn default_cache() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("gristmill/worker"))
}
