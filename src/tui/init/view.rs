//! Drawing the questions of `init`, beside what their answers lead to.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::guide::{Field, Guide, PRESETS, Stage};
use crate::model::Problem;
use crate::model::text::visible;
use crate::run::record::screen_lines;
use crate::tui::Canvas;
use crate::tui::canvas::{WIDE, padded, split_top, two_panes};
use crate::tui::theme::Theme;
use crate::tui::widget::{clipped, paragraph, problem_lines};
use crate::workspace::CONFIG_FILE;
use crate::workspace::init::Preset;

const LABEL: u16 = 15;
const ADVICE_ROWS: u16 = 3;

impl Guide {
    pub(super) fn view_panes(&mut self, canvas: &mut Canvas, area: Rect) {
        let fields = self.fields();
        let [form, result] = if area.width >= WIDE {
            two_panes(area, 50)
        } else {
            split_top(area, fields.len() as u16 + ADVICE_ROWS + 3)
        };
        let inner = padded(canvas.pane(form, "Put your program under test", true));
        let [rows, below] = split_top(inner, fields.len() as u16 + 1);
        self.places = fields.into_iter().zip(rows.rows()).collect();
        self.places.iter().for_each(|(field, row)| self.view_field(canvas, *field, *row));
        let advice = self.advice(canvas).map(|text| paragraph(&text, below.width, canvas.theme.muted));
        canvas.lines(below, advice.into_iter().flatten());
        self.view_result(canvas, result);
    }

    fn view_field(&self, canvas: &mut Canvas, field: Field, row: Rect) {
        let (theme, is_current) = (canvas.theme, field == self.field);
        let (label, example) = match (field, self.preset) {
            (Field::Preset, _) => ("Kind", ""),
            (Field::Server, Preset::Cli) => ("Server", "only if the tool talks to one"),
            (Field::Server, _) => ("Server", "such as redis-server --bind 127.0.0.1 --port {port}"),
            (Field::Command, Preset::Repl) => ("Command", "such as python3"),
            (Field::Command, Preset::Server) => ("Client", "such as redis-cli -p {port}"),
            (Field::Command, Preset::Cli) => ("Tool", "such as jq, or python3 tool.py"),
            (Field::Command, Preset::Screen) => ("Command", "such as nano notes.txt"),
            (Field::Old, _) => ("Old version", "a program, a folder or a git revision"),
            (Field::New, _) => ("New version", "a program, a folder or a git revision"),
            (Field::Repo, _) => ("Repository", "only for git revisions"),
            (Field::Build, _) => ("Build", "such as make"),
            (Field::Prepare, _) => ("Prepare", "only if it needs data to start"),
            (Field::Ready, _) => ("Ready", "only if {port} does not tell"),
            (Field::Prompt, _) => ("Prompt", ""),
            (Field::Followup, _) => ("Follow-up", "none was found"),
        };
        let (pointer, style) = if is_current { ("▸", theme.accent) } else { (" ", theme.base) };
        canvas.line(row, Span::styled(format!("{pointer} {label}"), style));
        let rest = Rect { x: row.x + LABEL, width: row.width.saturating_sub(LABEL), ..row };
        if field != Field::Preset {
            return self.inputs[field as usize].view(canvas, rest, "", example, is_current);
        }
        let choice = |(preset, name): (Preset, &str)| {
            if preset == self.preset {
                Span::styled(format!("● {name}   "), theme.heading)
            } else {
                Span::styled(format!("○ {name}   "), theme.muted)
            }
        };
        canvas.line(
            rest,
            Line::from_iter(PRESETS.into_iter().zip(["REPL", "server", "command line", "screen"]).map(choice)),
        );
    }

    fn advice(&self, canvas: &Canvas) -> [String; 2] {
        let key = |action| canvas.shared.keymap.label(action);
        let about = match (self.field, self.preset) {
            (Field::Preset, Preset::Repl) => "A program with a prompt of its own, such as python3, bash or sqlite3.",
            (Field::Preset, Preset::Server) => "A server, and a client with a prompt. Each test gets a new server.",
            (Field::Preset, Preset::Cli) => {
                "A tool such as jq or curl. Its stdout, stderr and exit status are compared."
            }
            (Field::Preset, Preset::Screen) => "A program that draws on the whole terminal, such as vim or less.",
            (Field::Server, Preset::Cli) => "What starts a server for each test, on {port}. Grains know that as $port.",
            (Field::Server, _) => "What starts the server. {port} is a free port, and {data} an empty folder.",
            (Field::Command, Preset::Cli) => "What you type to run it. In a grain, that name runs each version's own.",
            (Field::Command, _) => {
                "What you type to start it. Each version's own program takes the first word's place."
            }
            (Field::Old, _) => "The version whose behaviour is taken to be right.",
            (Field::New, _) => "The version to compare with it. In a repository, `.` is the working tree.",
            (Field::Repo, _) => "The git repository that holds the revisions.",
            (Field::Build, _) => "Run by sh in a clean checkout of each revision, if they need building.",
            (Field::Prepare, _) => "Run by sh to make what each test starts from, such as initdb {data}.",
            (Field::Ready, _) => "Run by sh until it succeeds, such as pg_isready -h {data}.",
            (Field::Prompt, _) => "A regex that matches when the program waits for a command.",
            (Field::Followup, _) => "A regex that matches when it waits for the rest of one. The recorder finds more.",
        };
        let more = match self.field {
            Field::Preset => format!("Choose with {} and {}.", key("global.left"), key("global.right")),
            _ if self.has_failed_trial() => {
                format!("Mend an answer, or press {} to write {CONFIG_FILE} and mend it there.", key("init.write"))
            }
            _ if self.is_last_question() && (self.field >= Field::Prompt || !self.preset.has_prompt()) => {
                format!("Press {} to write {CONFIG_FILE} and go on to the tests.", key("init.go-on"))
            }
            _ if self.is_last_question() && self.sightings().is_none() => {
                format!("Press {} to start both, and find their prompt.", key("init.go-on"))
            }
            Field::Old | Field::New if !self.installed.is_empty() => {
                format!("{} picks one of {}", key("init.installed"), visible(self.installed.join(", ")))
            }
            _ => String::new(),
        };
        [about.to_owned(), more]
    }

    fn view_result(&self, canvas: &mut Canvas, area: Rect) {
        let (theme, width) = (canvas.theme, area.width.saturating_sub(4));
        let height = usize::from(area.height.saturating_sub(2));
        // The file that a problem points into is not on the disk to be looked at.
        let explained = |problem: &Problem| problem_lines(&Problem { location: None, ..problem.clone() }, width, theme);
        let has_versions = self.is_past_versions() || !self.inputs[Field::New as usize].text().is_empty();
        let (title, lines): (_, Vec<Line>) = match (&self.trouble, &self.stage, &self.preview) {
            (Some(trouble), ..) => ("What went wrong", trouble.0.iter().flat_map(explained).collect()),
            (_, Stage::Watching(built), _) => {
                let latest = built[built.len().saturating_sub(height.saturating_sub(1))..].iter();
                let state = Line::styled("▶ Starting each version in a sandbox…", theme.running);
                ("Watching", [state].into_iter().chain(latest.map(|line| line.as_str().into())).collect())
            }
            (_, Stage::Watched(sightings) | Stage::Writing(sightings), preview) => {
                let mut lines = Vec::new();
                let most = (height / sightings.len().max(1)).saturating_sub(1).clamp(1, 6);
                for sighting in sightings {
                    lines.push(Line::styled(format!("✓ {} waits at its prompt", sighting.version), theme.success));
                    let banner = screen_lines(&sighting.banner);
                    let shown = &banner[banner.len().saturating_sub(most)..];
                    lines.extend(shown.iter().map(|line| Line::from(format!("  {line}"))));
                }
                if let Ok(text) = preview.as_ref().map(|text| file_lines(text, theme))
                    && lines.len() + text.len() + 3 <= height
                {
                    lines.extend([Line::default(), Line::styled(CONFIG_FILE, theme.heading), Line::default()]);
                    lines.extend(text);
                }
                ("What it showed", lines)
            }
            (_, Stage::Asking, Ok(text)) if has_versions => (CONFIG_FILE, file_lines(text, theme)),
            (_, Stage::Asking, Err(problem)) if self.is_past_versions() => (CONFIG_FILE, explained(problem)),
            (_, Stage::Asking, _) => {
                let inner = canvas.pane(area, CONFIG_FILE, false);
                return canvas.empty(inner, "The file shows here once the program and both versions are found.", &[]);
            }
        };
        let inner = padded(canvas.pane(area, title, false));
        canvas.lines(inner, lines);
    }
}

fn file_lines(text: &str, theme: &Theme) -> Vec<Line<'static>> {
    let style = |line: &str| match line.chars().next() {
        Some('#') => theme.muted,
        Some('[') => theme.heading,
        _ => theme.base,
    };
    text.lines().map(|line| Line::styled(clipped(line), style(line))).collect()
}
