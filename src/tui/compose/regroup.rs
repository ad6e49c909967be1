//! Choosing how to regroup a suite, and seeing what each granularity would cost.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::forecast::{Forecast, Forecaster, roughly};
use crate::model::text::{counted, visible};
use crate::model::{Problem, Result, limits};
use crate::tui::canvas::{padded, split_top};
use crate::tui::shared::Results;
use crate::tui::widget::{List, Scroll, trouble_lines};
use crate::tui::{Canvas, Event, Motion};
use crate::workspace::{Composition, Grouping, Workspace};

/// The granularities of the Empire paper.
const COMPARED: [usize; 4] = [1, 4, 16, 64];
const TESTS_SHOWN: usize = 100;
const GRAINS_SHOWN: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Random,
    InOrder,
    ByFolder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Granularity,
    Method,
    Seed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Choices {
    pub granularity: NonZeroUsize,
    method: Method,
    seed: u64,
}

impl Choices {
    pub fn grouping(self) -> Grouping {
        match self.method {
            Method::Random => Grouping::Random { seed: self.seed },
            Method::InOrder => Grouping::InOrder,
            Method::ByFolder => Grouping::ByFolder,
        }
    }

    fn fields(self) -> &'static [Field] {
        &[Field::Granularity, Field::Method, Field::Seed][..if self.method == Method::Random { 3 } else { 2 }]
    }

    /// One notch up or down. Granularity goes by powers of two.
    pub fn turn(&mut self, field: Field, is_up: bool) {
        const METHODS: [Method; 3] = [Method::Random, Method::InOrder, Method::ByFolder];
        match field {
            Field::Granularity => {
                let now = self.granularity.get();
                let next = if is_up { (now + 1).next_power_of_two() } else { now.next_power_of_two() / 2 };
                self.granularity = NonZeroUsize::new(next.min(limits::GRAINS_IN_TEST)).unwrap_or(NonZeroUsize::MIN);
            }
            Field::Method => self.method = METHODS[(self.method as usize + if is_up { 1 } else { 2 }) % 3],
            Field::Seed => self.seed = self.seed.saturating_add_signed(if is_up { 1 } else { -1 }),
        }
    }

    /// These choices with a typed number for the granularity or the seed.
    pub fn with(self, field: Field, text: &str) -> Result<Self, Problem> {
        let most = limits::GRAINS_IN_TEST;
        match field {
            Field::Seed => {
                text.parse().map(|seed| Self { seed, ..self }).map_err(|_| Problem::new("a seed is a whole number"))
            }
            _ => match text.parse::<NonZeroUsize>() {
                Ok(granularity) if granularity.get() <= most => Ok(Self { granularity, ..self }),
                _ => Err(Problem::new(format!("a granularity is a number from 1 to {most}"))),
            },
        }
    }

    /// A field's name, its value, and what that means.
    pub fn describe(self, field: Field) -> (&'static str, String, &'static str) {
        match (field, self.method) {
            (Field::Granularity, _) => ("Granularity", self.granularity.to_string(), "grains in each test"),
            (Field::Seed, _) => ("Seed", self.seed.to_string(), "the same seed gives the same tests"),
            (_, Method::Random) => ("Grouping", "at random".to_owned(), "every grain once, as in the paper"),
            (_, Method::InOrder) => ("Grouping", "in order".to_owned(), "as they are listed"),
            (_, Method::ByFolder) => ("Grouping", "by folder".to_owned(), "in order, and no test mixes folders"),
        }
    }
}

pub(super) struct Regroup {
    pub choices: Choices,
    pub plan: Option<Result<Plan>>,
    form: List,
    scroll: Scroll,
}

impl Default for Regroup {
    fn default() -> Self {
        let choices = Choices { granularity: NonZeroUsize::MIN.saturating_add(3), method: Method::Random, seed: 0 };
        Self { choices, plan: None, form: List::default(), scroll: Scroll::default() }
    }
}

/// What saving would give.
pub(super) struct Plan {
    granularity: usize,
    compared: Vec<(usize, Forecast)>,
    first_tests: Vec<String>,
}

impl Plan {
    pub fn new(workspace: &Workspace, results: &Results, from: &str, choices: Choices) -> Result<Self> {
        let composition = Composition::new(workspace, "plan", from, choices.granularity, choices.grouping())?;
        let forecaster = Forecaster::new(results);
        // Shuffling again would change no count.
        let grouping = if choices.method == Method::Random { Grouping::InOrder } else { choices.grouping() };
        let granularities = COMPARED.into_iter().filter_map(NonZeroUsize::new).chain([choices.granularity]);
        let compared = granularities.collect::<BTreeSet<_>>().into_iter().map(|granularity| {
            let tests = Composition::of_tests("plan", composition.tests.iter().cloned(), granularity, grouping)?.tests;
            Ok((granularity.get(), forecaster.of(&tests)))
        });
        let first_tests = composition.tests.iter().take(TESTS_SHOWN).map(|steps| {
            let names: Vec<_> =
                steps.iter().take(GRAINS_SHOWN).map(|step| step.grain.trim_end_matches(".gr")).collect();
            visible(names.join("  ")) + if steps.len() > GRAINS_SHOWN { "  …" } else { "" }
        });
        let granularity = choices.granularity.get();
        Ok(Self { granularity, compared: compared.collect::<Result<_>>()?, first_tests: first_tests.collect() })
    }

    fn lines(&self, canvas: &Canvas) -> Vec<Line<'static>> {
        let theme = canvas.theme;
        let time_heading = if self.forecast().time.is_some() { "expected time" } else { "" };
        let mut lines = vec![Line::styled(format!("  granularity        tests  {time_heading:>16}"), theme.muted)];
        for (granularity, forecast) in &self.compared {
            let (glyph, style) =
                if *granularity == self.granularity { ("▸", theme.accent) } else { (" ", theme.base) };
            let time = forecast.time.map(roughly).unwrap_or_default();
            lines.push(Line::styled(format!("{glyph} {granularity:>11}  {:>11}  {time:>16}", forecast.tests), style));
        }
        lines.push(Line::default());
        for (test, number) in self.first_tests.iter().zip(1..) {
            lines
                .push(Line::from(vec![Span::styled(format!("{number:03}  "), theme.line_number), test.clone().into()]));
        }
        let more = self.forecast().tests - self.first_tests.len();
        lines.extend((more > 0).then(|| Line::styled(format!("and {}", counted(more, "more test")), theme.muted)));
        lines
    }

    pub fn forecast(&self) -> Forecast {
        let chosen = self.compared.iter().find(|(granularity, _)| *granularity == self.granularity);
        chosen.map(|(_, forecast)| *forecast).unwrap_or_default()
    }
}

impl Regroup {
    pub fn field(&self) -> Field {
        self.choices.fields().get(self.form.cursor).copied().unwrap_or(Field::Method)
    }

    /// Says whether it had a use for the event.
    pub fn update(&mut self, event: &Event) -> bool {
        match event {
            Event::Move(motion @ (Motion::Left | Motion::Right)) => {
                self.choices.turn(self.field(), *motion == Motion::Right);
                true
            }
            Event::Move(Motion::PageUp | Motion::PageDown) => self.scroll.update(event),
            _ => self.form.update(event, self.choices.fields().len()) || self.scroll.update(event),
        }
    }

    pub fn view(&mut self, canvas: &mut Canvas, area: Rect, is_focused: bool) {
        let (theme, choices) = (canvas.theme, self.choices);
        let [form, rest] = split_top(area, 4);
        self.form.view(canvas, form, choices.fields().len(), is_focused, |row| {
            let (name, value, meaning) = choices.describe(choices.fields()[row]);
            let value = Span::styled(format!("‹ {value:^9} ›"), theme.accent);
            let spans = vec![format!("{name:13}").into(), value, Span::styled(format!("   {meaning}"), theme.muted)];
            (spans.into(), Line::default())
        });
        let lines = match &self.plan {
            Some(Ok(plan)) => plan.lines(canvas),
            Some(Err(trouble)) => trouble_lines(trouble, padded(rest).width, theme),
            None => Vec::new(),
        };
        self.scroll.view(canvas, rest, lines.len(), |row| lines[row].clone());
    }
}
