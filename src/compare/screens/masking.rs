//! Masks on a screen. They keep their width, so that all else stays where it was seen.

use std::ops::Range;

use bstr::ByteSlice;
use itertools::Itertools;

use super::Release;
use crate::compare::mask::{Masker, Site, Span, within_tolerance};
use crate::model::{MaskTarget, Rectangle, Tolerance};
use crate::terminal::{Cursor, Row, RowBuilder, Screen, ScreenText, Strip, Style};

const FILLING: &str = "░";

/// What one mask covers of one row.
#[derive(Clone)]
struct Cover {
    strip: Strip,
    /// Empty if blanks are to stand in its place.
    label: String,
    is_testers: bool,
    /// The rectangle that it is a row of, if any.
    rectangle: Option<Rectangle>,
}

pub(in crate::compare) struct MaskedScreen {
    pub screen: Screen,
    rows: Vec<MaskedRow>,
    /// With only the tester's masks. What merely looks like one side's path or time is equal here.
    literal_rows: Vec<MaskedRow>,
}

/// A row, and its covers from the left. None of them overlap or touch.
#[derive(Clone, PartialEq)]
struct MaskedRow {
    row: Row,
    covers: Vec<RowCover>,
}

#[derive(Clone, PartialEq)]
struct RowCover {
    columns: Range<usize>,
    label: String,
    rectangle: Option<Rectangle>,
}

impl MaskedScreen {
    pub fn new(screen: &Screen, masker: &mut Masker, site: Site, release: &Release) -> Self {
        let covers = covers_of(screen, masker, site, release);
        let masked_rows = |is_wanted: fn(&Cover) -> bool| -> Vec<MaskedRow> {
            let of_row = |row: usize| covers.iter().filter(move |cover| cover.strip.row == row && is_wanted(cover));
            screen.rows.iter().enumerate().map(|(index, row)| MaskedRow::new(row, of_row(index))).collect()
        };
        let rows = masked_rows(|_| true);
        let remarks =
            screen.remarks.iter().map(|remark| masker.key(remark.as_bytes(), site).to_str_lossy().into_owned());
        let masked = Screen {
            columns: screen.columns,
            rows: rows.iter().map(|masked| masked.row.clone()).collect(),
            cursor: screen.cursor,
            remarks: remarks.filter(|remark| !remark.is_empty()).collect(),
        };
        Self { screen: masked, rows, literal_rows: masked_rows(|cover| cover.is_testers) }
    }

    /// The screen of `sample`, in which whatever the rules excuse looks as it does here.
    pub fn conformed(&self, sample: &Self, tolerances: &[&Tolerance]) -> Screen {
        let mut screen = sample.screen.clone();
        for (index, (own, other)) in self.rows.iter().zip(&sample.rows).enumerate() {
            if self.literal_rows[index] == sample.literal_rows[index] || own.excuses(other, tolerances) {
                screen.rows[index] = own.row.clone();
            } else if own.row == other.row {
                screen.remarks.push(format!("row {} is masked as {}", index + 1, other.labels().join(", ")));
            }
        }
        if let (Some(own), Some(other)) = (self.screen.cursor, &mut screen.cursor)
            && self.has_cursor_as(own, sample, *other)
        {
            other.at = own.at;
        }
        screen
    }

    /// Whether two cursors are under the same mask, or at the same place in what follows masks of unlike widths.
    fn has_cursor_as(&self, own: Cursor, sample: &Self, other: Cursor) -> bool {
        let own_row = self.rows.get(usize::from(own.at.row));
        let Some((own_row, other_row)) = own_row.zip(sample.rows.get(other.at.row.into()..).and_then(<[_]>::first))
        else {
            return false;
        };
        let own_column = usize::from(own.at.column);
        let other_column = usize::from(other.at.column);
        if let Some(cover) = own_row.cover_at(own_column) {
            let is_within_reach = cover.rectangle.is_some() || own.at.row == other.at.row;
            let is_same = |other: &RowCover| other.label == cover.label && other.rectangle == cover.rectangle;
            return is_within_reach && other_row.cover_at(other_column).is_some_and(is_same);
        }
        own.at.row == other.at.row
            && own_row.has_other_widths_than(other_row)
            && own_column.abs_diff(other_column) <= own_row.leeway_against(other_row)
            && own_row.squeezed(own_column + 1) == other_row.squeezed(other_column + 1)
    }
}

fn covers_of(screen: &Screen, masker: &mut Masker, site: Site, release: &Release) -> Vec<Cover> {
    let mut covers = Vec::new();
    let mut add = |text: &ScreenText, spans: Vec<Span>| {
        for Span { range, label, is_testers, .. } in spans {
            covers.extend(text.strips(range).into_iter().map(|strip| Cover {
                strip,
                label: label.clone(),
                is_testers,
                rectangle: None,
            }));
        }
    };
    if !masker.rules.masks.is_empty() {
        let in_rows = ScreenText::in_rows(screen);
        add(&in_rows, masker.numbered_testers_spans(in_rows.text.as_bytes(), site));
    }
    let unwrapped = ScreenText::unwrapped(screen);
    add(&unwrapped, masker.own_spans(unwrapped.text.as_bytes(), site));
    let of_release = release.strips(screen).into_iter();
    covers.extend(of_release.map(|strip| Cover {
        strip,
        label: "release".to_owned(),
        is_testers: false,
        rectangle: None,
    }));
    for mask in masker.rules.masks.iter().filter(|mask| site.is_in(&mask.scope)) {
        if let MaskTarget::Cells(rectangle) = &mask.target {
            let cover =
                |strip| Cover { strip, label: mask.label.clone(), is_testers: true, rectangle: Some(*rectangle) };
            covers.extend(rectangle.strips(screen).into_iter().map(cover));
        }
    }
    covers.sort_by_key(|cover| (cover.strip.columns.start, std::cmp::Reverse(cover.strip.columns.end)));
    covers
}

impl MaskedRow {
    /// `covers` come from the left. One that overlaps an earlier one becomes part of that.
    fn new<'a>(row: &Row, covers: impl Iterator<Item = &'a Cover>) -> Self {
        let mut masked = Self { row: row.clone(), covers: Vec::new() };
        for Cover { strip: Strip { columns, .. }, label, rectangle, .. } in covers {
            match masked.covers.last_mut() {
                _ if label.is_empty() => {
                    masked.row = masked.row.overwritten(columns.clone(), &" ".repeat(columns.len()));
                }
                Some(last) if columns.start < last.columns.end => last.columns.end = last.columns.end.max(columns.end),
                _ => masked.covers.push(RowCover {
                    columns: columns.clone(),
                    label: label.clone(),
                    rectangle: *rectangle,
                }),
            }
        }
        for cover in &masked.covers {
            masked.row = masked.row.overwritten(cover.columns.clone(), &FILLING.repeat(cover.columns.len()));
        }
        masked
    }

    fn labels(&self) -> Vec<&str> {
        self.covers.iter().map(|cover| cover.label.as_str()).collect()
    }

    fn cover_at(&self, column: usize) -> Option<&RowCover> {
        self.covers.iter().find(|cover| cover.columns.contains(&column))
    }

    /// By how many columns the masks of the two can have moved anything.
    fn leeway_against(&self, other: &Self) -> usize {
        self.covers.iter().zip(&other.covers).map(|(own, other)| own.columns.len().abs_diff(other.columns.len())).sum()
    }

    /// Where each character and each cover starts.
    fn starts(&self) -> Vec<usize> {
        let is_start = |column: &usize| self.cover_at(*column).is_none_or(|cover| cover.columns.start == *column);
        let shown = self.row.cells().into_iter().filter(|cell| cell.text != " ");
        shown.map(|cell| cell.columns.start).filter(is_start).collect()
    }

    fn has_other_widths_than(&self, other: &Self) -> bool {
        let widths = |row: &Self| row.covers.iter().map(|cover| cover.columns.len()).collect_vec();
        self.labels() == other.labels() && widths(self) != widths(other)
    }

    fn excuses(&self, other: &Self, tolerances: &[&Tolerance]) -> bool {
        if self.has_other_widths_than(other) {
            // A wider value pushes its neighbours aside, or takes from the padding around it.
            let width = |row: &Self| row.row.cells().last().map_or(0, |last| last.columns.end);
            let leeway = self.leeway_against(other);
            return self.squeezed(width(self)) == other.squeezed(width(other))
                && self.starts().into_iter().zip(other.starts()).all(|(own, other)| own.abs_diff(other) <= leeway);
        }
        if self.labels() != other.labels() {
            return false;
        }
        if self.row == other.row || tolerances.is_empty() {
            return self.row == other.row;
        }
        let styles = |row: &Self| row.row.spans().iter().map(|span| span.style).collect_vec();
        let text = self.row.text();
        styles(self) == styles(other)
            && within_tolerance(text.as_bytes(), other.row.text().as_bytes(), tolerances) == text.as_bytes()
    }

    /// Its first `width` columns, with one cell for each cover and the blanks around it, and for each other run of blanks.
    fn squeezed(&self, width: usize) -> Row {
        let cells = self.row.by_column(width);
        let is_masked = |column: usize| self.cover_at(column).is_some();
        let is_gap = |column: &usize| is_masked(*column) || cells[*column].text == " ";
        let mut row = RowBuilder::default();
        for (is_gap, columns) in &(0..width).chunk_by(is_gap) {
            let columns = columns.collect_vec();
            if !is_gap {
                for column in columns {
                    row.push_text(cells[column].text, cells[column].style);
                }
            } else if columns.iter().any(|column| is_masked(*column)) {
                row.push_text(FILLING, Style::default());
            } else {
                for style in columns.iter().map(|column| cells[*column].style).dedup() {
                    row.push('·', style);
                }
            }
        }
        row.finish()
    }
}
