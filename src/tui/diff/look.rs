//! How a line looks, by whose change it is.

use ratatui::style::Style;
use ratatui::text::Span;

use crate::model::{Outcome, Pair, Side, Verdict};
use crate::report::owners::Owner;
use crate::tui::theme::Theme;

#[derive(Clone, Copy, Default)]
pub(super) struct Look {
    pub line: Style,
    /// Of the words that changed.
    pub words: Style,
}

impl Look {
    /// Only what is left to decide in the shown group has the full colours of a diff.
    pub fn of_change(side: Side, owner: Option<Owner>, theme: &Theme) -> Self {
        let words = Pair { old: theme.removed_word, new: theme.added_word }[side];
        match owner.unwrap_or_default() {
            Owner { is_other: true, .. } => {
                Self { line: theme.muted, words: Style { fg: theme.base.fg, ..Style::new().underlined() } }
            }
            Owner { verdict: Some(_), .. } => Self { line: theme.muted, words },
            _ => Self { line: Pair { old: theme.removed, new: theme.added }[side], words },
        }
    }
}

pub(super) fn group_glyph(owner: Owner, theme: &Theme) -> Span<'static> {
    if owner.is_other { Span::styled("○", theme.muted) } else { Span::styled("●", theme.mark) }
}

pub(super) fn verdict_glyph(verdict: Verdict, theme: &Theme) -> Span<'static> {
    match verdict {
        Verdict::Regression => Span::styled("▼", theme.differs),
        Verdict::Known => Span::styled("◆", theme.warning),
        Verdict::Intended => Span::styled(Outcome::Same.glyph(), theme.same),
    }
}
