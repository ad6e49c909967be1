//! How a screen asks for anything beyond a change of its own state, and how answers find their way back.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::action::About;
use super::overlay::Problems;
use super::screen::AnyScreen;
use super::shared::Notice;
use super::{Event, Screen, Shared};
use crate::model::Trouble;

/// One screen, for as long as it is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Id(pub u64);

#[derive(Clone, Copy, Debug)]
pub(super) enum Address {
    Screen(Id),
    /// The frontmost screen of this type.
    Type(TypeId),
}

type Apply = Box<dyn FnOnce(&mut dyn Any, Cx<()>) + Send>;

/// An update for one screen. It is dropped if the screen has closed, or the job that sent it is stale.
pub struct Message {
    pub(super) to: Address,
    pub(super) stale: Option<CancellationToken>,
    pub(super) apply: Apply,
}

impl Message {
    fn new<S: Screen>(to: Address, update: impl Update<S>) -> Self {
        let apply: Apply = Box::new(|screen, cx| {
            update(screen.downcast_mut().expect("an address keeps its type"), &mut cx.cast());
        });
        Self { to, stale: None, apply }
    }
}

pub trait Update<S>: FnOnce(&mut S, &mut Cx<S>) + Send + 'static {}
impl<S, F: FnOnce(&mut S, &mut Cx<S>) + Send + 'static> Update<S> for F {}

/// What a screen does with a value that comes later.
pub trait Then<S, T>: FnOnce(&mut S, T, &mut Cx<S>) + Send + 'static {}
impl<S, T, F: FnOnce(&mut S, T, &mut Cx<S>) + Send + 'static> Then<S, T> for F {}

/// Takes an answer, such as an overlay's, to the screen that asked.
pub type Reply<T> = Box<dyn FnOnce(T) -> Message + Send>;

pub(super) enum Effect {
    /// A job with a slot makes the screen's earlier job in that slot stale.
    Job {
        owner: Id,
        slot: Option<&'static str>,
        stale: CancellationToken,
        work: BoxFuture<'static, ()>,
    },
    Cancel {
        owner: Id,
        slot: &'static str,
    },
    Send(Message),
    Open(Box<dyn AnyScreen>),
    Close(Id),
    ShowTab(usize),
    ShowTabOfType(TypeId),
    /// An event for the screen in front.
    Forward(Event),
    Broadcast(Event),
    Perform(About),
    Help,
    Palette,
    AskToQuit,
    Terminal(Request),
}

/// What only the owner of the terminal can do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Copy(String),
    /// Opens this file in `$VISUAL` or `$EDITOR`.
    Edit(PathBuf),
    Mouse(bool),
    Redraw,
    Suspend,
    Quit,
}

/// Sends updates to one screen from any thread. A full mailbox makes the sender wait.
pub struct Mailbox<S> {
    sender: mpsc::Sender<Message>,
    to: Id,
    stale: CancellationToken,
    screen: PhantomData<fn(S)>,
}

impl<S> Clone for Mailbox<S> {
    fn clone(&self) -> Self {
        Self { sender: self.sender.clone(), to: self.to, stale: self.stale.clone(), screen: PhantomData }
    }
}

impl<S: Screen> Mailbox<S> {
    fn message(&self, update: impl Update<S>) -> Message {
        Message { stale: Some(self.stale.clone()), ..Message::new(Address::Screen(self.to), update) }
    }

    pub async fn send(&self, update: impl Update<S>) {
        // This fails only once the workbench has closed.
        let _ = self.sender.send(self.message(update)).await;
    }

    /// As [`Self::send`], from a thread that is not the runtime's.
    pub fn send_blocking(&self, update: impl Update<S>) {
        let _ = self.sender.blocking_send(self.message(update));
    }

    /// Cancelled when the job is replaced or cancelled, its screen closes, or the workbench quits.
    pub fn stale(&self) -> &CancellationToken {
        &self.stale
    }
}

/// What an update of the screen `S` may use: the shared state, and effects, which happen after it returns.
pub struct Cx<'a, S> {
    shared: &'a mut Shared,
    effects: &'a mut Vec<Effect>,
    sender: &'a mpsc::Sender<Message>,
    id: Id,
    screen: PhantomData<fn(S)>,
}

impl<'a> Cx<'a, ()> {
    pub(super) fn new(
        shared: &'a mut Shared,
        effects: &'a mut Vec<Effect>,
        sender: &'a mpsc::Sender<Message>,
        id: Id,
    ) -> Self {
        Self { shared, effects, sender, id, screen: PhantomData }
    }

    pub(super) fn cast<S>(self) -> Cx<'a, S> {
        Cx { shared: self.shared, effects: self.effects, sender: self.sender, id: self.id, screen: PhantomData }
    }
}

impl<S> Deref for Cx<'_, S> {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        self.shared
    }
}

impl<S> DerefMut for Cx<'_, S> {
    fn deref_mut(&mut self) -> &mut Shared {
        self.shared
    }
}

impl<S: Screen> Cx<'_, S> {
    pub(super) fn effect(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    /// Whether this screen is the tab that the header shows, with or without overlays.
    pub fn is_current_tab(&self) -> bool {
        self.id == self.shared.current_tab
    }

    /// A mailbox for a source that outlives any job, such as a watcher.
    pub fn mailbox(&self) -> Mailbox<S> {
        Mailbox { sender: self.sender.clone(), to: self.id, stale: CancellationToken::new(), screen: PhantomData }
    }

    /// Runs a future that may send many updates. It is never aborted: it should end once its mailbox is stale, and
    /// quitting waits until it has.
    pub fn task<F>(&mut self, slot: Option<&'static str>, work: impl FnOnce(Mailbox<S>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let mailbox = self.mailbox();
        let stale = mailbox.stale.clone();
        self.effect(Effect::Job { owner: self.id, slot, stale, work: work(mailbox).boxed() });
    }

    /// Runs a future, and `then` on its result. It is dropped where it stands once it is stale.
    pub fn abortable<T: Send + 'static, F>(
        &mut self,
        slot: Option<&'static str>,
        work: impl FnOnce(Mailbox<S>) -> F,
        then: impl Then<S, T>,
    ) where
        F: Future<Output = T> + Send + 'static,
    {
        self.task(slot, |mailbox| {
            let work = work(mailbox.clone());
            async move {
                if let Some(value) = mailbox.stale.run_until_cancelled(work).await {
                    mailbox.send(move |screen: &mut S, cx: &mut Cx<S>| then(screen, value, cx)).await;
                }
            }
        });
    }

    /// Runs blocking `work` off the drawing thread, and `then` on its result.
    pub fn spawn<T: Send + 'static>(&mut self, work: impl FnOnce() -> T + Send + 'static, then: impl Then<S, T>) {
        self.blocking(None, |_| work(), then);
    }

    /// As [`Self::spawn`], where only the newest job of `slot` counts. Long work should look at its token.
    pub fn latest<T: Send + 'static>(
        &mut self,
        slot: &'static str,
        work: impl FnOnce(&CancellationToken) -> T + Send + 'static,
        then: impl Then<S, T>,
    ) {
        self.blocking(Some(slot), work, then);
    }

    fn blocking<T: Send + 'static>(
        &mut self,
        slot: Option<&'static str>,
        work: impl FnOnce(&CancellationToken) -> T + Send + 'static,
        then: impl Then<S, T>,
    ) {
        self.task(slot, |mailbox| async move {
            let stale = mailbox.stale.clone();
            match tokio::task::spawn_blocking(move || work(&stale)).await {
                Ok(value) => mailbox.send(move |screen: &mut S, cx: &mut Cx<S>| then(screen, value, cx)).await,
                Err(error) => std::panic::resume_unwind(error.into_panic()),
            }
        });
    }

    pub fn cancel(&mut self, slot: &'static str) {
        self.effect(Effect::Cancel { owner: self.id, slot });
    }

    /// Frees something large off the drawing thread.
    pub fn discard(&mut self, value: impl Send + 'static) {
        self.spawn(move || drop(value), |_, (), _| {});
    }

    pub fn reply<T: Send + 'static>(&self, then: impl Then<S, T>) -> Reply<T> {
        let to = Address::Screen(self.id);
        Box::new(move |value| Message::new(to, move |screen: &mut S, cx: &mut Cx<S>| then(screen, value, cx)))
    }

    pub fn send(&mut self, message: Message) {
        self.effect(Effect::Send(message));
    }

    /// Updates another screen, if one of that type is open.
    pub fn tell<T: Screen>(&mut self, update: impl Update<T>) {
        self.send(Message::new(Address::Type(TypeId::of::<T>()), update));
    }

    /// Brings the tab `T` to the front, and updates it.
    pub fn go_to<T: Screen>(&mut self, update: impl Update<T>) {
        self.effect(Effect::ShowTabOfType(TypeId::of::<T>()));
        self.tell(update);
    }

    /// Puts an overlay on the stack.
    pub fn open(&mut self, overlay: impl Screen) {
        self.effect(Effect::Open(Box::new(overlay)));
    }

    /// Takes this overlay off the stack.
    pub fn close(&mut self) {
        self.effect(Effect::Close(self.id));
    }

    /// Shows `text` in the status line until the next key.
    pub fn notify(&mut self, text: impl Into<String>) {
        self.shared.notice = Some(Notice::Done(text.into()));
    }

    /// Shows one short problem in the status line, and anything more as a list.
    pub fn fail(&mut self, trouble: impl Into<Trouble>) {
        match &trouble.into().0[..] {
            [problem] if problem.location.is_none() && !problem.cause.contains('\n') => {
                self.shared.notice = Some(Notice::Failed(problem.to_string()));
            }
            problems => self.open(Problems::new(problems.to_vec())),
        }
    }

    /// Puts `text` on the clipboard, and says that `what` was copied.
    pub fn copy(&mut self, what: &str, text: String) {
        self.request(Request::Copy(text));
        self.notify(format!("Copied {what}"));
    }

    pub fn request(&mut self, request: Request) {
        self.effect(Effect::Terminal(request));
    }
}
