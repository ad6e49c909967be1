//! A section as the hunks of a unified diff.

use std::collections::HashSet;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::line::{Emphasis, ShownLine, Spelling};
use super::owners::Owners;
use super::passages::{Cut, Passages, ShownRow};
use super::text::DIM;
use crate::compare::{RowKind, Section};
use crate::model::{Side, Stage};
use crate::terminal::rgb_of;

/// Equal lines on each side of a change.
pub(super) const CONTEXT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Equal,
    Removed,
    Added,
}

impl Sign {
    /// Of a changed line on this side.
    pub fn of(side: Side) -> Self {
        if side == Side::Old { Self::Removed } else { Self::Added }
    }

    pub fn character(self) -> char {
        match self {
            Self::Equal => ' ',
            Self::Removed => '-',
            Self::Added => '+',
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HunkLine {
    pub sign: Sign,
    /// On the new side, unless the line was removed.
    pub number: usize,
    text: String,
}

impl HunkLine {
    pub fn text(&self) -> String {
        self.text.clone()
    }
}

/// One side of a row, in its place in a unified diff.
pub(super) struct SignedLine<'a> {
    pub sign: Sign,
    /// Whether it is a change of another group than the one that is shown.
    pub is_other: bool,
    pub line: &'a ShownLine,
}

/// The grains of one test whose script has been shown. Each channel of a grain is a section, and carries it.
#[derive(Default)]
pub struct ShownScripts(HashSet<Stage>);

impl ShownScripts {
    /// The lines of the section's script, unless they came with an earlier one.
    pub fn lines_for(&mut self, section: &Section) -> Vec<String> {
        let is_first = section.part.stage().is_some_and(|stage| self.0.insert(stage));
        if is_first { section.script_lines() } else { Vec::new() }
    }
}

pub type Hunk = Vec<HunkLine>;

/// The hunks of a section, spelt exactly, and whether its diff is coarse because time ran out.
pub fn hunks(section: &Section) -> (Vec<Hunk>, bool) {
    let all = whole(section, Spelling::Exact);
    let as_text = |it: SignedLine| HunkLine { sign: it.sign, number: it.line.number, text: it.line.text() };
    let hunks = all.passages.iter().map(|passage| in_one_column(passage).into_iter().map(as_text).collect());
    (hunks.collect(), all.is_coarse)
}

fn whole(section: &Section, spelling: Spelling) -> Passages {
    Passages::of(section, Cut { spelling, context: CONTEXT, most_lines: usize::MAX, owners: &Owners::default() })
}

/// Removed lines come before added ones, but in a table each row stands right above its new form.
pub(super) fn in_one_column<'a>(rows: &'a [ShownRow]) -> Vec<SignedLine<'a>> {
    let line = |row: &'a ShownRow, side: Side| {
        let sign = if row.kind == RowKind::Equal { Sign::Equal } else { Sign::of(side) };
        let is_other = row.owners[side].is_some_and(|owner| owner.is_other);
        Some(SignedLine { sign, is_other, line: row.lines[side].as_ref()? })
    };
    let is_in_block = |row: &ShownRow| match row.kind {
        RowKind::Equal => false,
        RowKind::Edited => row.table_width.is_none(),
        RowKind::Unrelated => true,
    };
    let mut lines = Vec::new();
    for block in rows.chunk_by(|one, next| is_in_block(one) && is_in_block(next)) {
        if block[0].kind != RowKind::Equal {
            lines.extend(block.iter().filter_map(|row| line(row, Side::Old)));
        }
        lines.extend(block.iter().filter_map(|row| line(row, Side::New)));
    }
    lines
}

/// The hunks of a section, for a terminal.
pub(super) fn write_hunks(out: &mut impl Write, section: &Section, spelling: Spelling) -> io::Result<()> {
    let all = whole(section, spelling);
    if all.is_coarse {
        writeln!(out, "{DIM}this diff is coarse: time ran out, so some lines that it marks may be equal{DIM:#}")?;
    }
    for (index, passage) in all.passages.iter().enumerate() {
        if index > 0 {
            writeln!(out, "{DIM}    ⋯{DIM:#}")?;
        }
        for line in in_one_column(passage) {
            write_line(out, &line)?;
        }
    }
    Ok(())
}

fn write_line(out: &mut impl Write, signed: &SignedLine) -> io::Result<()> {
    let of_sign = match signed.sign {
        Sign::Equal => Style::new(),
        Sign::Removed => AnsiColor::Red.on_default(),
        Sign::Added => AnsiColor::Green.on_default(),
    };
    write!(out, "{DIM}{:>5}{DIM:#} {of_sign}{}{of_sign:#}", signed.line.number, signed.sign.character())?;
    let is_coloured = signed.line.pieces.iter().any(|piece| !piece.style.is_plain());
    for piece in &signed.line.pieces {
        let usual = if is_coloured { legible(piece.style) } else { of_sign };
        let style = match piece.emphasis {
            Emphasis::None => usual,
            Emphasis::Changed => of_sign.invert(),
            Emphasis::Recoloured | Emphasis::ChangedByOther => usual.underline(),
            Emphasis::Remark => DIM,
        };
        write!(out, "{style}{}{style:#}", piece.text)?;
    }
    writeln!(out)
}

/// The terminal's background is not known, so black and white give way to its own colour for text.
fn legible(style: Style) -> Style {
    let Some(colour) = style.get_fg_color().map(rgb_of) else { return style };
    let levels = [colour.r(), colour.g(), colour.b()];
    let is_extreme = levels.iter().all(|level| *level < 64) || levels.iter().all(|level| *level > 208);
    let is_lost = style.get_bg_color().map_or(is_extreme, |background| rgb_of(background) == colour);
    if is_lost { style.fg_color(None).bg_color(None) } else { style }
}
