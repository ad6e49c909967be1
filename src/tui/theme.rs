//! Styles by role. Screens name roles, never colours.

use std::path::Path;

use include_dir::{Dir, include_dir};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;

use crate::compare::Channel;
use crate::model::{Outcome, Problem, Verdict};
use crate::report::transcript::{LineKind, LineRole};
use crate::triage::Standing;
use crate::workspace::TomlReader;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/themes");

macro_rules! roles {
    ($($role:ident),* $(,)?) => {
        /// `themes/dark.toml` says what each role is for.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct Theme {
            pub description: String,
            $(pub $role: Style,)*
        }

        impl Theme {
            fn roles(&mut self) -> Vec<(&'static str, &mut Style)> {
                vec![$((stringify!($role), &mut self.$role)),*]
            }
        }
    };
}

roles! {
    base, muted, faded, heading, accent, key, bar, tab, border, focused_border, selection, idle_selection,
    folder, grain, test, suite, tag, user, mark, input, success, warning, failure,
    same, noisy, differs, error, skipped, running,
    added, removed, added_word, removed_word, line_number, fold, mask, search_hit,
}

impl Theme {
    /// Reads a theme file. A role that it leaves out comes from the theme that it is `based_on`, by default `dark`.
    pub(super) fn read(file: &Path, text: &str, known: &[(String, Self)]) -> (Self, Vec<Problem>) {
        TomlReader::read(file, text, |top| {
            let base = top.parsed("based_on", |name: String| position(&name, known));
            let mut theme = base.or(position("dark", known).ok()).map(|at| known[at].1.clone()).unwrap_or_default();
            theme.description = top.get("description").unwrap_or_default();
            top.table("roles", |table| {
                for (role, style) in theme.roles() {
                    *style = table.parsed(role, |words: String| parse_style(&words)).unwrap_or(*style);
                }
            });
            theme
        })
    }

    /// The glyph of a result. For one that differs it is that of its verdict, if it has one.
    pub fn result_glyph(&self, outcome: Outcome, verdict: Option<Verdict>) -> Span<'static> {
        match verdict {
            None => Span::styled(outcome.glyph(), self.outcome(outcome)),
            Some(verdict @ Verdict::Regression) => Span::styled(verdict.glyph(), self.differs),
            Some(verdict @ Verdict::Known) => Span::styled(verdict.glyph(), self.warning),
            Some(verdict @ Verdict::Intended) => Span::styled(verdict.glyph(), self.same),
        }
    }

    /// The glyph of the gravest verdict on some tests, or that of `differs` while any has none.
    pub fn standing_glyph(&self, standing: Standing) -> Span<'static> {
        self.result_glyph(Outcome::Differs, standing.counts().first().and_then(|(verdict, _)| *verdict))
    }

    pub fn outcome(&self, outcome: Outcome) -> Style {
        match outcome {
            Outcome::Same => self.same,
            Outcome::Noisy => self.noisy,
            Outcome::Differs => self.differs,
            Outcome::Error => self.error,
            Outcome::Skipped => self.skipped,
        }
    }

    pub fn transcript_line(&self, line: LineKind) -> Style {
        match line.role {
            LineRole::Script => self.input,
            LineRole::Failure => self.failure,
            _ if line.place.channel == Some(Channel::Stderr) => self.warning,
            LineRole::Label => self.muted,
            LineRole::Printed => Style::new(),
        }
    }
}

fn built_in_files() -> impl Iterator<Item = (&'static Path, &'static str)> {
    BUILT_IN.files().filter_map(|file| Some((file.path(), file.contents_utf8()?)))
}

pub(super) fn built_in() -> Vec<(String, Theme)> {
    let name = |file: &Path| file.with_extension("").to_string_lossy().into_owned();
    built_in_files().map(|(file, text)| (name(file), Theme::read(file, text, &[]).0)).collect()
}

pub(super) fn position(name: &str, themes: &[(String, Theme)]) -> Result<usize, Problem> {
    let names = || themes.iter().map(|(name, _)| name.as_str());
    names().position(|known| known == name).ok_or_else(|| Problem::unknown("theme", name, names()))
}

/// `bold red`, `#ffaf00 on 236`, `on blue`.
fn parse_style(words: &str) -> Result<Style, Problem> {
    let colour = |word: &str| match word {
        "default" => Ok(Color::Reset),
        _ => word.parse().map_err(|_| {
            Problem::new(format!("`{word}` is not a colour"))
                .hint("write a name, a number up to 255 or #rrggbb, as in \"bold red on 236\"")
        }),
    };
    let (mut style, mut words) = (Style::new(), words.split_whitespace());
    while let Some(word) = words.next() {
        style = match word {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reverse" => style.add_modifier(Modifier::REVERSED),
            "on" => style.bg(colour(words.next().unwrap_or_default())?),
            _ => style.fg(colour(word)?),
        };
    }
    Ok(style)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_theme_sets_every_role() {
        assert!(built_in().len() >= 5);
        for (file, text) in built_in_files() {
            assert_eq!(Theme::read(file, text, &[]).1, []);
            for (role, _) in Theme::default().roles() {
                assert!(text.contains(&format!("\n{role} = ")), "{} lacks {role}", file.display());
            }
        }
    }

    #[test]
    fn a_bad_role_is_reported_and_keeps_the_base() {
        let text = "based_on = 'light'\n[roles]\naccent = 'bold #102030 on 7'\nkey = 'bleu'\n";
        let known = built_in();
        let (theme, problems) = Theme::read(Path::new("mine.toml"), text, &known);
        assert_eq!(theme.accent, Style::new().bold().fg(Color::Rgb(16, 32, 48)).bg(Color::Indexed(7)));
        assert_eq!(theme.key, known[position("light", &known).unwrap()].1.key);
        assert!(problems[0].to_string().starts_with("mine.toml:4: `bleu` is not a colour"));
    }
}
