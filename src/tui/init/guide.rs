//! The questions of `init`: what the program is, how it starts, its two versions, and then its prompts.

use ratatui::layout::Rect;

use super::{Arrival, Destination};
use crate::model::{Problem, Result, Trouble};
use crate::run::record::screen_lines;
use crate::run::{Sighting, probe};
use crate::tui::effect::Request;
use crate::tui::overlay::{Choice, Picker};
use crate::tui::widget::LineInput;
use crate::tui::{Action, Availability, Canvas, Cx, Event, Keyboard, Mailbox, Motion, Screen};
use crate::workspace::config::Prompt;
use crate::workspace::init::{Plan, Preset};

pub(super) const PRESETS: [Preset; 4] = [Preset::Repl, Preset::Server, Preset::Cli, Preset::Screen];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub(super) enum Field {
    Preset,
    Server,
    Command,
    Old,
    New,
    Repo,
    Build,
    Prepare,
    Ready,
    Prompt,
    Followup,
}

pub(super) enum Stage {
    Asking,
    /// With the latest lines of any build.
    Watching(Vec<String>),
    Watched(Vec<Sighting>),
    Writing(Vec<Sighting>),
}

pub(in crate::tui) struct Guide {
    pub(super) preset: Preset,
    pub(super) inputs: [LineInput; Field::Followup as usize + 1],
    pub(super) field: Field,
    pub(super) stage: Stage,
    /// The file that the answers so far would make, or what stands in its way.
    pub(super) preview: Result<String, Problem>,
    /// The programs that the command could mean.
    pub(super) installed: Vec<String>,
    pub(super) trouble: Option<Trouble>,
    /// Where each field was drawn.
    pub(super) places: Vec<(Field, Rect)>,
    /// What came with the flags. Its patterns are kept when the program is watched.
    given: Plan,
    /// What watching the program has made of the plan.
    watched: Plan,
    is_previewing: bool,
    destination: Destination,
}

impl Guide {
    pub fn new(plan: &Plan, destination: Destination) -> Self {
        let texts = [
            "",
            &plan.server,
            &plan.command,
            &plan.old,
            &plan.new,
            &plan.repo,
            &plan.build,
            &plan.prepare,
            &plan.ready,
            "",
            "",
        ];
        Self {
            preset: plan.preset,
            inputs: texts.map(LineInput::new),
            field: Field::Preset,
            stage: Stage::Asking,
            preview: Ok(String::new()),
            installed: Vec::new(),
            trouble: None,
            places: Vec::new(),
            given: plan.clone(),
            watched: Plan::default(),
            is_previewing: false,
            destination,
        }
    }

    fn text(&self, field: Field) -> &str {
        self.inputs[field as usize].text()
    }

    pub(super) fn sightings(&self) -> Option<&[Sighting]> {
        let (Stage::Watched(sightings) | Stage::Writing(sightings)) = &self.stage else { return None };
        Some(sightings.as_slice()).filter(|sightings| !sightings.is_empty())
    }

    fn plan(&self) -> Plan {
        if self.sightings().is_some() { self.plan_with_prompts() } else { self.plan_before_watching() }
    }

    fn plan_before_watching(&self) -> Plan {
        let answer = |field| self.text(field).trim().to_owned();
        // A tool has no prompt, whatever the flags said before the kind was chosen.
        let patterns = if self.preset.has_prompt() { self.given.clone() } else { Plan::default() };
        Plan {
            preset: self.preset,
            command: answer(Field::Command),
            server: answer(Field::Server),
            ready: if self.has_server() { answer(Field::Ready) } else { String::new() },
            prepare: answer(Field::Prepare),
            old: answer(Field::Old),
            new: answer(Field::New),
            repo: answer(Field::Repo),
            build: answer(Field::Build),
            ..patterns
        }
    }

    fn has_server(&self) -> bool {
        self.preset == Preset::Server || (self.preset != Preset::Repl && !self.text(Field::Server).is_empty())
    }

    fn plan_with_prompts(&self) -> Plan {
        let followup = Some(self.text(Field::Followup)).filter(|text| !text.is_empty());
        let (prompt, followups) = (self.text(Field::Prompt).to_owned(), Vec::from_iter(followup.map(str::to_owned)));
        Plan { prompt, followups, ..self.watched.clone() }
    }

    /// The fields that matter, given the answers so far.
    pub(super) fn fields(&self) -> Vec<Field> {
        let is_watched = self.sightings().is_some();
        let fields = [
            (Field::Preset, true),
            (Field::Server, self.has_server() && self.preset != Preset::Cli),
            (Field::Command, true),
            (Field::Old, true),
            (Field::New, true),
            (Field::Repo, true),
            (Field::Build, !self.text(Field::Repo).is_empty()),
            // Few tools need one, so it does not stand in the way of the rest.
            (Field::Server, self.preset == Preset::Cli),
            (Field::Prepare, true),
            (Field::Ready, self.has_server()),
            (Field::Prompt, is_watched),
            (Field::Followup, is_watched),
        ];
        fields.into_iter().filter_map(|(field, is_shown)| is_shown.then_some(field)).collect()
    }

    fn step(&mut self, by: isize) {
        let fields = self.fields();
        let at = fields.iter().position(|field| *field == self.field).unwrap_or(0);
        self.field = fields[at.saturating_add_signed(by).min(fields.len() - 1)];
    }

    fn changed(&mut self, cx: &mut Cx<Self>) {
        if self.field < Field::Prompt {
            self.stage = Stage::Asking;
            cx.cancel("watch");
        }
        self.trouble = None;
        self.is_previewing = true;
        let (plan, root) = (self.plan(), cx.workspace().root.clone());
        let look = move |_: &_| (plan.text(&root), plan.installed(&root));
        cx.latest("preview", look, |guide, (preview, installed), _| {
            (guide.preview, guide.installed, guide.is_previewing) = (preview, installed, false);
        });
    }

    /// What Enter does here.
    pub(super) fn is_last_question(&self) -> bool {
        let has_repo = !self.text(Field::Repo).is_empty();
        let may_lack_server = self.preset == Preset::Cli && self.preview.is_err();
        match self.field {
            Field::New => !has_repo && self.preview.is_ok(),
            Field::Repo => !has_repo && !may_lack_server,
            Field::Build => !may_lack_server,
            Field::Server => self.preset == Preset::Cli,
            Field::Prepare => !self.has_server(),
            field => field > Field::Build,
        }
    }

    /// Whether the cursor has passed both versions.
    pub(super) fn is_past_versions(&self) -> bool {
        self.field > Field::New || (self.field == Field::Server && self.preset == Preset::Cli)
    }

    fn go_on(&mut self, cx: &mut Cx<Self>) {
        match &self.stage {
            Stage::Watching(_) | Stage::Writing(_) => {}
            _ if self.field == Field::Command => {
                self.step(1);
                self.propose_from_repository(cx);
            }
            _ if !self.is_last_question() => self.step(1),
            Stage::Asking if self.preset.has_prompt() => self.watch(cx),
            Stage::Watched(_) if self.field < Field::Prompt => self.field = Field::Prompt,
            _ => self.write(cx),
        }
    }

    /// Only the command tells whether the program is this repository's.
    fn propose_from_repository(&mut self, cx: &mut Cx<Self>) {
        let mut plan = self.plan();
        let root = cx.workspace().root.clone();
        self.is_previewing = true;
        let propose = move |_: &_| {
            plan.propose_from_repository(&root);
            plan
        };
        cx.latest("preview", propose, |guide, plan, cx| {
            let proposals =
                [(Field::Old, plan.old), (Field::New, plan.new), (Field::Repo, plan.repo), (Field::Build, plan.build)];
            for (field, text) in proposals {
                if guide.text(field).trim() != text {
                    guide.inputs[field as usize] = LineInput::new(&text);
                }
            }
            guide.changed(cx);
        });
    }

    fn watch(&mut self, cx: &mut Cx<Self>) {
        let (mut plan, root) = (self.plan(), cx.workspace().root.clone());
        (self.stage, self.trouble) = (Stage::Watching(Vec::new()), None);
        let work = |mailbox: Mailbox<Self>| async move {
            let (sender, mut output) = tokio::sync::mpsc::unbounded_channel();
            let watching = probe(&root, &mut plan, move |text| drop(sender.send(screen_lines(text.trim_ascii_end()))));
            let relay = async {
                while let Some(lines) = output.recv().await {
                    mailbox.send(|guide: &mut Self, _: &mut Cx<Self>| guide.show_build(lines)).await;
                }
            };
            let (watched, ()) = futures_util::future::join(watching, relay).await;
            (watched, plan)
        };
        cx.abortable(Some("watch"), work, |guide, (watched, plan), cx| guide.propose(watched, plan, cx));
    }

    fn show_build(&mut self, lines: Vec<String>) {
        const KEPT: usize = 100;
        if let Stage::Watching(shown) = &mut self.stage {
            shown.extend(lines);
            shown.drain(..shown.len().saturating_sub(KEPT));
        }
    }

    fn propose(&mut self, watched: Result<Vec<Sighting>>, plan: Plan, cx: &mut Cx<Self>) {
        match watched {
            Err(trouble) => (self.stage, self.trouble) = (Stage::Asking, Some(trouble)),
            Ok(_) if plan.preset == Preset::Screen => {
                self.preset = Preset::Screen;
                self.changed(cx);
            }
            Ok(sightings) => {
                self.inputs[Field::Prompt as usize] = LineInput::new(&plan.prompt);
                self.inputs[Field::Followup as usize] = LineInput::new(&plan.followups.join("|"));
                self.watched = plan;
                // The prompts show together with the file that holds them.
                let (plan, root) = (self.plan_with_prompts(), cx.workspace().root.clone());
                let preview = move |_: &_| plan.text(&root);
                cx.latest("watch", preview, |guide, preview, _| {
                    (guide.stage, guide.field, guide.preview) = (Stage::Watched(sightings), Field::Prompt, preview);
                });
            }
        }
    }

    pub(super) fn has_failed_trial(&self) -> bool {
        matches!(self.stage, Stage::Asking)
            && self.preset.has_prompt()
            && self.trouble.is_some()
            && self.preview.is_ok()
    }

    fn write(&mut self, cx: &mut Cx<Self>) {
        let plan = if self.has_failed_trial() { self.plan().with_guesses() } else { self.plan() };
        let root = cx.workspace().root.clone();
        let sightings = self.sightings().unwrap_or_default().to_vec();
        let fits = |sighting: &Sighting| {
            let is_seen = Prompt::new(&plan.prompt)?.start_in(sighting.prompt.as_bytes()).is_some();
            let miss = || Problem::new(format!("the prompt's pattern does not match `{}`", sighting.prompt));
            (is_seen && !plan.prompt.is_empty()).then_some(()).ok_or_else(miss)
        };
        self.trouble = sightings.iter().try_for_each(fits).err().map(Trouble::from);
        if self.trouble.is_some() {
            return;
        }
        let before = std::mem::replace(&mut self.stage, Stage::Writing(sightings));
        cx.spawn(
            move || crate::run::set_up(&root, &plan),
            |guide, written, cx| match written {
                Ok(()) => {
                    guide.destination.get_or_init(|| Arrival::Workspace);
                    cx.request(Request::Quit);
                }
                Err(trouble) => (guide.stage, guide.trouble) = (before, Some(trouble)),
            },
        );
    }

    fn back(&mut self, cx: &mut Cx<Self>) {
        match self.stage {
            Stage::Watching(_) => self.changed(cx),
            _ if self.field != Field::Preset => self.step(-1),
            _ if cx.has_overlay => cx.close(),
            _ => cx.request(Request::Quit),
        }
    }

    fn pick_installed(&mut self, cx: &mut Cx<Self>) {
        let installed = self.installed.clone();
        let picker = Picker::new("Installed", installed.iter().map(|program| Choice::new(program)).collect());
        cx.pick(picker, move |guide, index, cx| {
            guide.inputs[guide.field as usize] = LineInput::new(&installed[index]);
            guide.changed(cx);
        });
    }

    fn switch_preset(&mut self, by: usize, cx: &mut Cx<Self>) {
        self.preset = PRESETS[(self.preset as usize + by) % PRESETS.len()];
        self.changed(cx);
    }
}

impl Screen for Guide {
    const CONTEXT: &'static str = "init";
    const TITLE: &'static str = "Set up";
    const ACTIONS: &'static [Action<Self>] = &[
        Action::new("go-on", "enter", "Accept the answer, and go on", Self::go_on).footer("go on"),
        Action::new("write", "ctrl-s", "Write the file although the trial failed", Self::write)
            .footer("write anyway")
            .when(|guide, _| Availability::only_if(guide.has_failed_trial())),
        Action::new("installed", "ctrl-o", "Pick one of the installed programs", Self::pick_installed)
            .footer("installed")
            .when(|guide, _| {
                Availability::only_if(matches!(guide.field, Field::Old | Field::New) && !guide.installed.is_empty())
            }),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match event {
            Event::Shown => self.changed(cx),
            Event::Back => self.back(cx),
            Event::Move(Motion::Up) => self.step(-1),
            Event::Move(Motion::Down) | Event::NextPane => self.step(1),
            Event::Move(Motion::Left) => self.switch_preset(PRESETS.len() - 1, cx),
            Event::Move(Motion::Right) => self.switch_preset(1, cx),
            Event::Click(at) => {
                self.field = self.places.iter().find(|(_, place)| place.contains(at)).map_or(self.field, |it| it.0);
            }
            _ if self.field != Field::Preset && self.inputs[self.field as usize].update(&event) => self.changed(cx),
            _ => {}
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view_panes(canvas, area);
    }

    fn keyboard(&self) -> Keyboard {
        if self.field == Field::Preset { Keyboard::Commands } else { Keyboard::Line }
    }

    fn is_behind(&self) -> bool {
        self.is_previewing
    }
}
