//! The screens of both versions as HTML, side by side, with the changed cells marked.

use itertools::Itertools;
use maud::{Markup, html};

use super::Sign;
use super::html_diff::hex;
use crate::compare::{Screens, facts_of};
use crate::model::text::visible;
use crate::model::{Pair, Side};
use crate::terminal::{Cell, Colour, Screen, Strip, Style};

pub(super) fn screens(screens: &Screens, versions: &Pair<String>) -> Markup {
    let changed = screens.changed_cells();
    let facts = screens.shown.as_ref().map(|screen| screen.as_ref().map(facts_of).unwrap_or_default());
    html! {
        div.screens {
            @for side in Side::BOTH {
                div.(if side == Side::Old { "old" } else { "new" }) {
                    div.names { div { (Sign::of(side).character()) " " (versions[side]) } }
                    @match &screens.shown[side] {
                        Some(shown) => (screen(shown, &changed)),
                        None => p.dim { "It did not get so far." },
                    }
                    @for fact in facts[side].iter().filter(|fact| !facts[side.other()].contains(fact)) {
                        div.remark { (fact) }
                    }
                }
            }
        }
        @for words in screens.changes_of_style(&changed) { div.remark { (words) } }
    }
}

/// What neighbouring cells must share to be drawn as one piece.
#[derive(PartialEq)]
struct Look {
    style: Style,
    is_changed: bool,
    has_cursor: bool,
    /// A font's wide characters are seldom just two cells wide, so each is given its width.
    wide_at: Option<usize>,
}

fn screen(screen: &Screen, changed: &[Strip]) -> Markup {
    let look = |row: usize, cell: &Cell| Look {
        style: cell.style,
        is_changed: changed.iter().any(|strip| strip.row == row && strip.columns.contains(&cell.columns.start)),
        has_cursor: screen
            .cursor
            .is_some_and(|it| usize::from(it.at.row) == row && cell.columns.contains(&usize::from(it.at.column))),
        wide_at: (cell.columns.len() > 1).then_some(cell.columns.start),
    };
    html! {
        pre.screen {
            @for (index, row) in screen.rows.iter().enumerate() {
                @for (look, cells) in &row.by_column(screen.columns.into()).into_iter().chunk_by(|cell| look(index, cell)) {
                    (piece(&look, &visible(cells.map(|cell| cell.text).collect::<String>())))
                }
                "\n"
            }
        }
    }
}

fn piece(look: &Look, text: &str) -> Markup {
    let css = Some(css_of(look.style)).filter(|css| !css.is_empty());
    let is_wide = look.wide_at.is_some();
    html! {
        @if look.is_changed {
            mark.cursor[look.has_cursor].double[is_wide] style=[css] { (text) }
        } @else if css.is_some() || look.has_cursor || is_wide {
            span.cursor[look.has_cursor].double[is_wide] style=[css] { (text) }
        } @else {
            (text)
        }
    }
}

/// Made only of numbers and fixed words. The colours are as a dark terminal shows them.
fn css_of(style: Style) -> String {
    let mut colours = [style.foreground, style.background];
    if style.is_inverse {
        colours = [style.background.or(Some(Colour::Palette(0))), style.foreground.or(Some(Colour::Palette(7)))];
    }
    let mut css = String::new();
    for (property, colour) in ["color", "background"].into_iter().zip(colours) {
        if let Some(colour) = colour {
            css.push_str(&format!("{property}:{};", hex(colour.into())));
        }
    }
    css + &super::html_diff::css_of_effects(Style { is_inverse: false, ..style }.into())
}
