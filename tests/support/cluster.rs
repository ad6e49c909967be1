//! A nats-server on a free loopback port, and workers on it. All are killed when they are dropped.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, set_parent_process_death_signal, waitpid};
use tempfile::TempDir;

use super::project::GRISTMILL;

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let begun = Instant::now();
    while !is_so() {
        assert!(begun.elapsed() < Duration::from_secs(120), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A process whose output goes to files.
pub struct Process {
    pub child: Child,
    folder: TempDir,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| File::create(folder.path().join(name)).unwrap();
        // SAFETY: the closure makes one system call, and allocates nothing.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
        let child = command.stdin(Stdio::null()).stdout(file("out")).stderr(file("log")).spawn().unwrap();
        Self { child, folder }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    #[track_caller]
    pub fn until_logged(mut self, text: &str) -> Self {
        wait_until(text, || self.log().contains(text) || self.child.try_wait().unwrap().is_some());
        assert!(self.log().contains(text), "{}", self.log());
        self
    }

    /// How many sessions a worker has run for the controllers that it has left.
    pub fn sessions(&self) -> usize {
        let count = |line: &str| line.split_once(" after ")?.1.split(' ').next()?.parse::<usize>().ok();
        self.log().lines().filter_map(count).sum()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Returns once all of its threads have stopped.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
        waitpid(Some(Pid::from_child(&self.child)), WaitOptions::UNTRACED).unwrap();
    }

    /// Its exit code and its standard output.
    pub fn finish(&mut self) -> (Option<i32>, String) {
        wait_until("it exits", || self.child.try_wait().unwrap().is_some());
        (self.child.wait().unwrap().code(), fs::read_to_string(self.folder.path().join("out")).unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

pub struct Cluster {
    pub url: String,
    pub server: Process,
    folder: TempDir,
}

impl Cluster {
    pub fn start() -> Self {
        Self::configured("")
    }

    pub fn configured(configuration: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("nats.conf"), format!("server_name: test\n{configuration}")).unwrap();
        let server = serve(folder.path(), "-1");
        let log = server.log();
        let address = log.split("Listening for client connections on ").nth(1).unwrap().lines().next().unwrap();
        Self { url: format!("nats://{address}"), server, folder }
    }

    /// Kills the server, and starts another on its port and its files.
    pub fn restart(&mut self) {
        self.server.signal(Signal::KILL);
        self.server.finish();
        self.server = serve(self.folder.path(), self.url.rsplit(':').next().unwrap());
    }

    /// Holds the server's files and the workers' caches.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn cache(&self, name: &str) -> PathBuf {
        self.folder().join("caches").join(name)
    }

    /// `program` is Gristmill, or something that ends in running it.
    pub fn worker_from(&self, program: &mut Command, name: &str, jobs: usize) -> Process {
        program.args(["worker", "--nats", &self.url, "--name", name, "--jobs", &jobs.to_string(), "--cache"]);
        Process::start(program.arg(self.cache(name))).until_logged("is ready")
    }

    pub fn worker(&self, name: &str, jobs: usize) -> Process {
        self.worker_from(&mut Command::new(GRISTMILL), name, jobs)
    }

    /// A worker to which `hidden` is an empty folder.
    pub fn blind_worker(&self, name: &str, jobs: usize, hidden: &Path) -> Process {
        let mut wrapper = Command::new("bwrap");
        wrapper.args(["--die-with-parent", "--dev-bind", "/", "/", "--tmpfs"]).arg(hidden).arg(GRISTMILL);
        self.worker_from(&mut wrapper, name, jobs)
    }

    pub fn with_client<T>(&self, work: impl AsyncFnOnce(async_nats::Client) -> T) -> T {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        runtime.block_on(async { work(async_nats::connect(&self.url).await.unwrap()).await })
    }

    /// By all the runs under way.
    pub fn jobs_queued(&self) -> u64 {
        let streams: Vec<_> =
            self.with_client(async |client| async_nats::jetstream::new(client).streams().try_collect().await.unwrap());
        streams.iter().filter(|it| it.config.name.starts_with("gristmill")).map(|it| it.state.last_sequence).sum()
    }

    /// Object stores are streams too.
    pub fn streams(&self) -> Vec<String> {
        self.with_client(async |client| async_nats::jetstream::new(client).stream_names().try_collect().await.unwrap())
    }
}

fn serve(folder: &Path, port: &str) -> Process {
    let mut command = Command::new("nats-server");
    // Debian puts it in /usr/sbin.
    command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default()));
    command.args(["-js", "-a", "127.0.0.1", "-p", port, "-sd"]).arg(folder).arg("-c").arg(folder.join("nats.conf"));
    Process::start(&mut command).until_logged("Server is ready")
}
