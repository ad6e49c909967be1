//! The differences of one test as HTML. `page.css` sets its rows side by side, or in one column where that fits better.

use anstyle::{Color, Effects, RgbColor, Style};
use maud::{Markup, html};

use super::dossier::{Diff, DiffSection};
use super::line::{Emphasis, Piece};
use super::passages::ShownRow;
use super::{Sign, html_screens};
use crate::compare::RowKind;
use crate::model::{Pair, Side};
use crate::terminal::rgb_of;

/// A table with more columns of text than this could wrap side by side.
const WIDE_TABLE: usize = 48;

/// The later screens of a test are shown by their changed rows, which take far less room.
const MOST_SCREENS: usize = 4;

pub(super) fn diff(diff: &Diff, versions: &Pair<String>) -> Markup {
    html! {
        @for (index, it) in diff.sections.iter().enumerate() {
            @match it.screens.as_ref().filter(|_| index < MOST_SCREENS) {
                Some(screens) => figure { figcaption { (it.title) } (html_screens::screens(screens, versions)) },
                None => (section(it, versions)),
            }
        }
        @for note in &diff.notes { p.dim { (note) } }
    }
}

fn section(section: &DiffSection, versions: &Pair<String>) -> Markup {
    let rows = || section.passages.iter().flatten();
    let is_wide = rows().any(|row| row.table_width.is_some_and(|width| width > WIDE_TABLE));
    let is_shared = rows().any(ShownRow::has_other_group);
    html! {
        @if !section.script.is_empty() { pre { (section.script.join("\n")) } }
        figure {
            figcaption {
                (section.title)
                @if is_shared { span.legend { "● this group  ○ another group" } }
            }
            div.diff.wide[is_wide].shared[is_shared] { div.rows {
                div.row.names { div { "- " (versions.old) } div { "+ " (versions.new) } }
                @for (index, passage) in section.passages.iter().enumerate() {
                    @if index > 0 { div.gap { "⋯" } }
                    @for row in passage {
                        div.row.tabular[row.table_width.is_some()] { (line(row, Side::Old)) (line(row, Side::New)) }
                    }
                }
            } }
        }
    }
}

fn line(row: &ShownRow, side: Side) -> Markup {
    let Some(line) = &row.lines[side] else { return html! { div.absent {} } };
    let sign = if row.kind == RowKind::Equal { Sign::Equal } else { Sign::of(side) };
    let kind = match sign {
        Sign::Equal => "equal",
        Sign::Removed => "removed",
        Sign::Added => "added",
    };
    let is_other = row.owners[side].is_some_and(|owner| owner.is_other);
    html! {
        div.line.(kind).other[is_other] data-number=(line.number) {
            span.text data-sign=(sign.character()) { @for it in &line.pieces { (piece(it)) } }
        }
    }
}

fn piece(piece: &Piece) -> Markup {
    let text = html! {
        @if piece.style.is_plain() { (piece.text) } @else { span style=(css_of(piece.style)) { (piece.text) } }
    };
    html! {
        @match piece.emphasis {
            Emphasis::None => (text),
            Emphasis::Changed => mark { (text) },
            Emphasis::ChangedByOther => mark.other { (text) },
            Emphasis::Recoloured => mark.recoloured { (text) },
            Emphasis::Remark => span.remark { (text) },
        }
    }
}

/// Made only of numbers and fixed words.
fn css_of(style: Style) -> String {
    let mut css = String::new();
    if let Some(background) = style.get_bg_color() {
        css.push_str(&format!("--paper:{};", hex(background)));
    }
    if let Some(colour) = style.get_fg_color() {
        css.push_str(&format!("--ink:{};", hex(colour)));
    }
    css + &css_of_effects(style)
}

pub(super) fn css_of_effects(style: Style) -> String {
    let mut css = String::new();
    let effects = [
        (Effects::BOLD, "font-weight:bold;"),
        (Effects::DIMMED, "opacity:.7;"),
        (Effects::ITALIC, "font-style:italic;"),
        (Effects::UNDERLINE, "text-decoration:underline;"),
        (Effects::STRIKETHROUGH, "text-decoration:line-through;"),
        (Effects::INVERT, "outline:1px solid;"),
    ];
    for (effect, declaration) in effects {
        if style.get_effects().contains(effect) {
            css.push_str(declaration);
        }
    }
    css
}

pub(super) fn hex(colour: Color) -> String {
    let RgbColor(red, green, blue) = rgb_of(colour);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
