//! The real terminal: takes it, runs the loop, lends it out, and gives it back however the workbench ends.

use std::io::{self, BufWriter, IsTerminal, Stdout, stdout};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EventStream};
use crossterm::style::Print;
use crossterm::terminal::{self, BeginSynchronizedUpdate, EndSynchronizedUpdate};
use crossterm::{cursor, execute, queue};
use futures_util::StreamExt;
use nix::sys::signal::{Signal, killpg};
use ratatui::backend::CrosstermBackend;
use tokio::signal::unix::{self, SignalKind};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::Workbench;
use super::effect::Request;
use crate::model::{Context, Problem, Result};
use crate::report::Status;

/// Messages are drawn at most this often, so that a busy run is not slowed by its own picture. The answer to a key is
/// drawn as soon as no other key waits.
const MESSAGE_FRAME: Duration = Duration::from_millis(33);
/// Buttons and the wheel. The library's command also reports every movement, which would wake an idle workbench.
const ENABLE_MOUSE: &str = "\x1b[?1000h\x1b[?1006h";

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static HAS_PANICKED: Notify = Notify::const_new();

struct Terminal {
    screen: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    has_mouse: bool,
}

impl Terminal {
    fn new() -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            HAS_PANICKED.notify_one();
        }));
        let screen = ratatui::Terminal::new(CrosstermBackend::new(BufWriter::new(stdout())))?;
        let mut terminal = Self { screen, has_mouse: false };
        terminal.take()?;
        Ok(terminal)
    }

    fn take(&mut self) -> io::Result<()> {
        IS_TAKEN.store(true, Ordering::SeqCst);
        terminal::enable_raw_mode()?;
        execute!(stdout(), terminal::EnterAlternateScreen, EnableBracketedPaste)?;
        self.set_mouse(self.has_mouse)?;
        self.forget_screen()
    }

    /// Makes the next frame draw every cell.
    fn forget_screen(&mut self) -> io::Result<()> {
        let size = self.screen.size()?;
        self.screen.resize(size.into())
    }

    fn set_mouse(&mut self, is_on: bool) -> io::Result<()> {
        self.has_mouse = is_on;
        if is_on { execute!(stdout(), Print(ENABLE_MOUSE)) } else { execute!(stdout(), DisableMouseCapture) }
    }

    fn draw(&mut self, workbench: &mut Workbench) -> io::Result<()> {
        queue!(self.screen.backend_mut(), BeginSynchronizedUpdate)?;
        self.screen.draw(|frame| workbench.draw(frame))?;
        execute!(self.screen.backend_mut(), EndSynchronizedUpdate)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        // A terminal that has gone away needs no restoring.
        let _ = execute!(stdout(), EndSynchronizedUpdate, DisableMouseCapture, DisableBracketedPaste);
        let _ = execute!(stdout(), terminal::LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

/// The signals that end the workbench.
struct Signals([unix::Signal; 4]);

impl Signals {
    fn listen() -> io::Result<Self> {
        let [a, b, c, d] = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()]
            .map(unix::signal);
        Ok(Self([a?, b?, c?, d?]))
    }

    /// Ctrl-C and Ctrl-\ are the editor's while it has the terminal.
    async fn next(&mut self, is_lent: bool) -> io::Error {
        let [interrupt, terminate, hangup, quit] = &mut self.0;
        let signal = loop {
            tokio::select! {
                _ = terminate.recv() => break Signal::SIGTERM,
                _ = hangup.recv() => break Signal::SIGHUP,
                _ = interrupt.recv() => if !is_lent { break Signal::SIGINT },
                _ = quit.recv() => if !is_lent { break Signal::SIGQUIT },
            }
        };
        io::Error::new(io::ErrorKind::Interrupted, signal.as_str())
    }
}

pub(super) async fn drive(mut workbench: Workbench) -> Result<Status> {
    if !stdout().is_terminal() {
        let hint = "`gristmill --help` lists the commands that need none";
        return Err(Problem::new("the workbench needs a terminal").hint(hint).into());
    }
    let ended = run(&mut workbench).await;
    workbench.close().await;
    match ended {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(Status::Interrupted),
        ended => ended.map(|()| Status::Clean).context("the workbench stopped"),
    }
}

async fn run(workbench: &mut Workbench) -> io::Result<()> {
    crate::session::hasten_thread();
    let mut signals = Signals::listen()?;
    let mut terminal = Terminal::new()?;
    let mut inputs = EventStream::new();
    let (mut drawn_at, mut owes_answer) = (Instant::now(), false);
    let mut draw_at = Some(drawn_at);
    // A panic on any thread gives the terminal back, and then nothing more may be drawn.
    while IS_TAKEN.load(Ordering::SeqCst) {
        for request in workbench.take_requests() {
            match request {
                Request::Quit => return Ok(()),
                Request::Copy(text) => execute!(stdout(), CopyToClipboard::to_clipboard_from(text))?,
                Request::Mouse(is_on) => terminal.set_mouse(is_on)?,
                Request::Redraw => terminal.forget_screen()?,
                Request::Suspend => {
                    give_back();
                    killpg(nix::unistd::getpgrp(), Signal::SIGTSTP)?;
                    terminal.take()?;
                }
                Request::Edit(file) => {
                    // The stream's thread would read the editor's keys.
                    drop(inputs);
                    give_back();
                    lend_to_editor(&file, workbench, &mut signals).await?;
                    terminal.take()?;
                    inputs = EventStream::new();
                }
            }
        }
        if draw_at.is_some_and(|due| due <= Instant::now()) {
            terminal.draw(workbench)?;
            (drawn_at, draw_at, owes_answer) = (Instant::now(), None, false);
        }
        let gap = tokio::select! {
            biased;
            () = HAS_PANICKED.notified() => break,
            signal = signals.next(false) => return Err(signal),
            input = inputs.next() => {
                workbench.input(input.ok_or(io::ErrorKind::UnexpectedEof)??);
                owes_answer = true;
                MESSAGE_FRAME
            }
            // No timer stands between a key and its frame: timers wait for the runtime's threads, which a run keeps busy.
            () = std::future::ready(()), if owes_answer => Duration::ZERO,
            () = workbench.work() => MESSAGE_FRAME,
            () = sleep_until(draw_at.unwrap_or(drawn_at)), if draw_at.is_some() => continue,
        };
        draw_at = Some(draw_at.map_or(drawn_at + gap, |due| due.min(drawn_at + gap)));
    }
    Err(io::Error::other("a background thread panicked"))
}

/// Work goes on while the editor has the terminal.
async fn lend_to_editor(file: &Path, workbench: &mut Workbench, signals: &mut Signals) -> io::Result<()> {
    let named = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| std::env::var(name).ok());
    let editor = named.into_iter().find(|editor| !editor.trim().is_empty()).unwrap_or_else(|| "vi".to_owned());
    // As in git, the variable is a shell command, and the file is an argument that the shell never parses.
    let mut command = tokio::process::Command::new("sh");
    let mut status = std::pin::pin!(command.arg("-c").arg(format!("{editor} \"$@\"")).arg("sh").arg(file).status());
    let status = loop {
        tokio::select! {
            biased;
            signal = signals.next(true) => return Err(signal),
            status = &mut status => break status?,
            () = workbench.work() => {}
        }
    };
    if !status.success() {
        workbench.report(format!("the editor `{editor}` ended with {status} (set $VISUAL or $EDITOR to choose one)"));
    }
    Ok(())
}
