//! Recording a full-screen program. Keys gather into lines, and a screen is taken at the end of each.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Desk, GLANCE, News, Order, Recorder, Said, State, naming};
use crate::model::{Ending, Input, Role, Sent, User};
use crate::session::{Halt, Reply, Session};
use crate::terminal::{Key, Screen};

/// A tester who stops typing for this long is looking at the screen.
const PAUSE: Duration = Duration::from_secs(1);
/// A screen that takes longer to settle must not hold up the tester's keys, so its line goes on.
const PATIENCE: Duration = Duration::from_secs(1);

/// A session, and the grain that is being made of it.
struct ScreenTake<'a, 'd> {
    session: Session<'a>,
    desk: Desk<'d>,
    user: &'a User,
    starts_grain: bool,
    /// The keys since the last screen, in Vim's notation.
    line: String,
    is_secret: bool,
    last_key: Instant,
}

impl Recorder {
    pub(super) async fn follow_keys<'a>(
        &self,
        mut session: Session<'a>,
        users: &'a [Arc<User>],
        mut desk: Desk<'_>,
    ) -> Result<(), Halt> {
        desk.attend(session.begin(), None).await?;
        let user = &*users[0];
        (desk.tell)(News::LoggedIn(user.name.clone()));
        (desk.tell)(News::Became(State::Ready));
        let line = String::new();
        let mut take =
            ScreenTake { session, desk, user, starts_grain: true, line, is_secret: false, last_key: Instant::now() };
        let mut revision = self.live.revision();
        let mut glances = tokio::time::interval(GLANCE);
        loop {
            if std::mem::replace(&mut revision, self.live.revision()) != revision {
                (take.desk.tell)(News::Printed);
            }
            let order = tokio::select! {
                biased;
                order = take.desk.next() => order,
                halt = take.session.watch_screen() => {
                    self.end_line(&mut take, Err(halt), users).await?;
                    continue;
                }
                _ = glances.tick() => {
                    if take.last_key.elapsed() >= PAUSE {
                        self.end_line(&mut take, Ok(()), users).await?;
                    }
                    continue;
                }
            };
            match order {
                None => return self.end_line(&mut take, Ok(()), users).await,
                Some(Order::Send(Input::Key(key))) => self.press(&mut take, &key, users).await?,
                Some(Order::Send(input)) => self.send_whole(&mut take, input, users).await?,
                Some(Order::NextGrain) => {
                    self.end_line(&mut take, Ok(()), users).await?;
                    self.say_line(&mut take, Reply::empty(), users);
                    take.starts_grain = true;
                    (take.desk.tell)(News::Became(State::Ready));
                }
                Some(Order::Become(name)) => {
                    self.end_line(&mut take, Ok(()), users).await?;
                    take.user = self.user_named(&name, users)?;
                    take.restart().await?;
                    (take.desk.tell)(News::LoggedIn(name));
                }
                Some(Order::Together) => {}
                Some(Order::Interrupt(_) | Order::Expect(..)) => unreachable!("these never wait"),
            }
        }
    }

    async fn press(&self, take: &mut ScreenTake<'_, '_>, key: &Key, users: &[Arc<User>]) -> Result<(), Halt> {
        take.session.start_grain(take.user).await?;
        take.is_secret |= self.live.screen().is_some_and(|shown| asks_for_password(&shown.screen));
        // A line that began so would be a directive.
        let written = if take.line == "#@" && key.bytes() == b" " { "<Space>".to_owned() } else { key.in_notation() };
        take.line += &written;
        let pressed = take.desk.attend(take.session.press_by_hand(key), None).await;
        take.last_key = Instant::now();
        if pressed.is_err() || !key.is_text() {
            self.end_line(take, pressed, users).await?;
        }
        Ok(())
    }

    /// Takes the screen after the keys that have gathered, unless `so_far` says that the program has ended.
    async fn end_line(
        &self,
        take: &mut ScreenTake<'_, '_>,
        so_far: Result<(), Halt>,
        users: &[Arc<User>],
    ) -> Result<(), Halt> {
        let reply = match so_far {
            Ok(()) if take.line.is_empty() => return Ok(()),
            Ok(()) => {
                let no_keys = Input::Line(String::new());
                take.desk.attend(take.session.say_by_hand(&no_keys, &[], PATIENCE), None).await
            }
            Err(halt) => take.session.reply_after(halt),
        };
        if matches!(reply.waiting, Err(Halt::Ended(Ending::TimedOut { .. }))) {
            take.last_key = Instant::now();
            return Ok(());
        }
        let outcome = self.say_line(take, reply, users);
        take.go_on_after(outcome).await
    }

    /// Tells of the keys that have gathered, and gives why the session stopped at them, if it did.
    fn say_line(&self, take: &mut ScreenTake, mut reply: Reply, users: &[Arc<User>]) -> Option<Halt> {
        let mut line = std::mem::take(&mut take.line);
        // Editors take blanks off the ends of lines.
        if let Some(start) = line.strip_suffix(' ') {
            line = format!("{start}<Space>");
        }
        for exchange in &mut reply.exchanges {
            exchange.sent = Sent::Line(line.clone());
        }
        if !line.is_empty() {
            self.say(take, Input::Line(line), &mut reply, Duration::ZERO, users);
        }
        reply.waiting.err()
    }

    /// Sends a line of keys or a directive that came whole.
    async fn send_whole(&self, take: &mut ScreenTake<'_, '_>, input: Input, users: &[Arc<User>]) -> Result<(), Halt> {
        self.end_line(take, Ok(()), users).await?;
        take.session.start_grain(take.user).await?;
        let begun = Instant::now();
        let mut reply = take.desk.attend(take.session.say_by_hand(&input, &[], self.timeout), None).await;
        self.say(take, input, &mut reply, begun.elapsed(), users);
        take.go_on_after(reply.waiting.err()).await
    }

    fn say(&self, take: &mut ScreenTake, input: Input, reply: &mut Reply, elapsed: Duration, users: &[Arc<User>]) {
        let state = State::Asking { is_secret: std::mem::take(&mut take.is_secret) };
        let is_secret = matches!(&input, Input::Line(line) if self.hides(line, &state, users));
        let said = Said {
            stem: naming::for_input(&input),
            inputs: vec![input],
            user: take.user.name.clone(),
            starts_grain: std::mem::take(&mut take.starts_grain),
            is_secret,
            is_interrupted: false,
            is_blocked: false,
            exchanges: std::mem::take(&mut reply.exchanges),
            elapsed,
            ending: if let Err(Halt::Ended(ending)) = &reply.waiting { Some(ending.clone()) } else { None },
            circumstances: take.session.circumstances(),
        };
        (take.desk.tell)(News::Said(Box::new(said)));
    }
}

impl ScreenTake<'_, '_> {
    /// As in a test, a program that has quit is started again for the next grain.
    async fn go_on_after(&mut self, halt: Option<Halt>) -> Result<(), Halt> {
        match halt {
            None => Ok(()),
            Some(Halt::Ended(Ending::Exited { role: Role::Client, code: 0, .. })) => self.restart().await,
            Some(halt) => Err(halt),
        }
    }

    async fn restart(&mut self) -> Result<(), Halt> {
        self.starts_grain = true;
        self.desk.attend(self.session.start_grain(self.user), None).await
    }
}

/// Whether the cursor stands right after a question for a password.
fn asks_for_password(screen: &Screen) -> bool {
    let Some(at) = screen.cursor.map(|cursor| cursor.at) else { return false };
    let Some(row) = screen.rows.get(usize::from(at.row)) else { return false };
    let before: String = row.by_column(at.column.into()).iter().map(|cell| cell.text).collect();
    before.trim_end().ends_with(':') && super::asks_for_password(before.as_bytes())
}
