//! An action is declared once. That feeds the keys, the footer, help, the palette and the key reference.

use super::{Cx, Screen, Shared};

/// All of an action that needs no screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct About {
    pub context: &'static str,
    pub name: &'static str,
    /// The default keys, separated by spaces. With none, the action is reached through the palette.
    pub keys: &'static str,
    pub text: &'static str,
    /// Its label in the footer, if it has a place there.
    pub footer: Option<&'static str>,
}

pub struct Action<S> {
    pub(super) about: About,
    pub(super) run: fn(&mut S, &mut Cx<S>),
    availability: fn(&S, &Shared) -> Availability,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Availability {
    Ready,
    /// Listed with this reason, which is also what its key answers.
    Disabled(&'static str),
    /// It belongs to another mode of the screen.
    Hidden,
}

impl Availability {
    pub fn needs(condition: bool, why_not: &'static str) -> Self {
        if condition { Self::Ready } else { Self::Disabled(why_not) }
    }

    pub fn only_if(condition: bool) -> Self {
        if condition { Self::Ready } else { Self::Hidden }
    }

    /// The first of the two that is not ready.
    pub fn and(self, other: Self) -> Self {
        if self == Self::Ready { other } else { self }
    }
}

impl<S: Screen> Action<S> {
    pub const fn new(name: &'static str, keys: &'static str, text: &'static str, run: fn(&mut S, &mut Cx<S>)) -> Self {
        let about = About { context: S::CONTEXT, name, keys, text, footer: None };
        Self { about, run, availability: |_, _| Availability::Ready }
    }

    pub const fn footer(mut self, label: &'static str) -> Self {
        self.about.footer = Some(label);
        self
    }

    /// `availability` is asked at every frame, so it must be quick.
    pub const fn when(mut self, availability: fn(&S, &Shared) -> Availability) -> Self {
        self.availability = availability;
        self
    }

    pub(super) fn offer(&self, screen: &S, shared: &Shared) -> Option<Offer> {
        match (self.availability)(screen, shared) {
            Availability::Ready => Some(Offer { about: self.about, disabled: None }),
            Availability::Disabled(why) => Some(Offer { about: self.about, disabled: Some(why) }),
            Availability::Hidden => None,
        }
    }
}

/// An action as it stands now.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offer {
    pub about: About,
    pub disabled: Option<&'static str>,
}

/// The actions of one kind of screen.
pub(super) struct Group {
    pub context: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the key reference"))]
    pub title: &'static str,
    pub actions: Vec<About>,
}

impl Group {
    pub fn of<S: Screen>() -> Self {
        Self { context: S::CONTEXT, title: S::TITLE, actions: S::ACTIONS.iter().map(|action| action.about).collect() }
    }
}
