//! The cells in which screens differ, and rectangles that would hide them.

use std::ops::Range;

use itertools::Itertools;

use super::runs;
use crate::model::{Bounds, Rectangle};
use crate::terminal::{Row, Screen, Strip};

/// A rectangle, counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Area {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl Area {
    pub fn rectangle(&self) -> Rectangle {
        Rectangle { rows: Bounds::of(&self.rows), columns: Bounds::of(&self.columns) }
    }

    pub fn holds_any(&self, strips: &[Strip]) -> bool {
        strips.iter().any(|strip| self.rows.contains(&strip.row) && overlap(&self.columns, &strip.columns))
    }

    /// Whether they share a column, in the same rows or in neighbouring ones.
    pub fn adjoins(&self, other: &Self) -> bool {
        overlap(&self.columns, &other.columns)
            && overlap(&(self.rows.start..self.rows.end + 1), &(other.rows.start..other.rows.end + 1))
    }

    pub fn joined(&self, other: &Self) -> Self {
        let around = |one: &Range<usize>, other: &Range<usize>| one.start.min(other.start)..one.end.max(other.end);
        Self { rows: around(&self.rows, &other.rows), columns: around(&self.columns, &other.columns) }
    }
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

pub(in crate::compare) fn varying_cells(screens: &[&Screen]) -> Vec<Strip> {
    let width = screens.iter().map(|screen| usize::from(screen.columns)).max().unwrap_or(0);
    let height = screens.iter().map(|screen| screen.rows.len()).max().unwrap_or(0);
    let blank = Row::default();
    let mut strips = Vec::new();
    for row in 0..height {
        let rows = screens.iter().map(|screen| screen.rows.get(row).unwrap_or(&blank));
        if rows.clone().all_equal() {
            continue;
        }
        let cells: Vec<_> = rows.map(|row| row.by_column(width)).collect();
        let varying = (0..width).filter(|column| !cells.iter().map(|cells| &cells[*column]).all_equal());
        strips.extend(runs(varying).into_iter().map(|columns| Strip { row, columns }));
    }
    strips
}

/// Rectangles over `strips`. Other sessions will show other values, so each takes in the words that it touches on any
/// of `screens`, and the padding around them.
pub(in crate::compare) fn areas_around(strips: &[Strip], screens: &[&Screen]) -> Vec<Area> {
    let mut areas: Vec<Area> = Vec::new();
    for strip in strips {
        let mut area = Area { rows: strip.row..strip.row + 1, columns: field_around(strip, screens) };
        while let Some(index) = areas.iter().position(|earlier| earlier.adjoins(&area)) {
            area = area.joined(&areas.remove(index));
        }
        areas.push(area);
    }
    areas.sort_by_key(|area| (area.rows.start, area.columns.start));
    areas
}

fn field_around(strip: &Strip, screens: &[&Screen]) -> Range<usize> {
    let width = screens.iter().map(|screen| usize::from(screen.columns)).max().unwrap_or(0);
    let rows: Vec<_> = screens.iter().filter_map(|screen| Some(screen.rows.get(strip.row)?.by_column(width))).collect();
    let is_blank = |column: usize| rows.iter().all(|cells| cells[column].text == " ");
    let is_in_value = |column: usize| {
        let is_of_value = |character: char| character.is_alphanumeric() || ".,:%/-_".contains(character);
        rows.iter().any(|cells| cells[column].text.chars().all(is_of_value))
    };
    let mut field = strip.columns.clone();
    for takes_in in [&is_in_value as &dyn Fn(usize) -> bool, &is_blank] {
        while field.start > 0 && takes_in(field.start - 1) {
            field.start -= 1;
        }
        while field.end < width && takes_in(field.end) {
            field.end += 1;
        }
    }
    field
}
