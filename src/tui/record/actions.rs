//! The keys of the recorder.

use super::Recorder;
use crate::model::ClientKind;
use crate::run::record::{Order, Take};
use crate::session::Waiting;
use crate::tui::{Action, Availability, Shared};

pub(super) const ACTIONS: &[Action<Recorder>] = &[
    Action::<Recorder>::new("followup", "ctrl-f", "Add the unmatched line as a follow-up", |recorder, cx| {
        recorder.learn(Waiting::More, cx);
    })
    .footer("follow-up")
    .when(is_unmatched),
    Action::<Recorder>::new("prompt", "ctrl-p", "Add the unmatched line as a prompt", |recorder, cx| {
        recorder.learn(Waiting::Command, cx);
    })
    .footer("prompt")
    .when(is_unmatched),
    Action::new("send", "enter", "Send the line", Recorder::enter).when(at_line),
    Action::new("save", "ctrl-s", "Save the grains and a test, and replay it", Recorder::save).footer("save").when(
        |recorder, _| {
            let has_grain = Availability::needs(recorder.recording.kept().next().is_some(), "no grain is kept");
            Availability::only_if(!recorder.passes_keys()).and(has_grain)
        },
    ),
    Action::new("end-grain", "ctrl-]", "For a screen: end the grain, and go to the grains", Recorder::end_grain)
        .footer("end the grain")
        .when(|recorder, _| Availability::only_if(recorder.passes_keys())),
    Action::new("keep", "space d", "Keep or drop the grain", Recorder::keep_or_drop).footer("keep/drop").when(on_grain),
    Action::new("rename", "m enter", "Rename the grain", Recorder::rename).footer("rename").when(on_grain),
    Action::<Recorder>::new("grains", "tab", "Go to the grains", |recorder, _| recorder.is_in_grains = true)
        .footer("grains")
        .when(at_line),
    Action::<Recorder>::new("session", "tab", "Go to the session", |recorder, _| recorder.is_in_grains = false)
        .footer("session")
        .when(|recorder, _| {
            let is_live = Availability::needs(recorder.state.is_ok(), "it has ended");
            Availability::only_if(recorder.is_in_grains).and(is_live)
        }),
    Action::<Recorder>::new(
        "interrupt",
        "ctrl-c",
        "Send ctrl-c; for a command, interrupt or drop the script",
        |recorder, _| recorder.press("ctrl-c"),
    )
    .footer("interrupt")
    .when(at_line),
    Action::<Recorder>::new("end-input", "ctrl-d", "Send ctrl-d", |recorder, _| recorder.press("ctrl-d"))
        .when(on_terminal),
    Action::new("user", "ctrl-o", "Go on as another user", Recorder::change_user).footer("user").when(
        |recorder, shared| {
            let has_users = shared.workspace().config.users.len() > 1;
            let is_offered = recorder.is_in_grains == (recorder.kind == ClientKind::Screen);
            Availability::only_if(is_offered).and(Availability::needs(has_users, "gristmill.toml lists no other"))
        },
    ),
    Action::<Recorder>::new("together", "ctrl-g", "Keep each user's client open from now on", |recorder, _| {
        recorder.order(Order::Together);
    })
    .footer("together")
    .when(|recorder, shared| {
        let has_users = shared.workspace().config.users.len() > 1;
        let is_possible = has_users && shared.workspace().check_clients_together().is_ok();
        Availability::only_if(is_possible && !recorder.recording.is_together)
            .and(at_line(recorder, shared))
            .and(Availability::needs(!recorder.has_left_client(), "a client has been ended already"))
    }),
    Action::new("key", "ctrl-t", "Send any other key", Recorder::ask_for_key).footer("key").when(on_terminal),
];

/// Whether a line is being typed. A screen gets each key as it comes.
fn at_line(recorder: &Recorder, _: &Shared) -> Availability {
    Availability::only_if(!recorder.is_in_grains && !recorder.passes_keys())
}

fn on_terminal(recorder: &Recorder, shared: &Shared) -> Availability {
    Availability::only_if(recorder.kind == ClientKind::Dialogue).and(at_line(recorder, shared))
}

fn is_unmatched(recorder: &Recorder, _: &Shared) -> Availability {
    Availability::only_if(recorder.question().is_some())
}

fn on_grain(recorder: &Recorder, _: &Shared) -> Availability {
    let objection = recorder.take().map_or(Some("nothing has been recorded"), Take::objection);
    Availability::only_if(recorder.is_in_grains).and(objection.map_or(Availability::Ready, Availability::Disabled))
}
