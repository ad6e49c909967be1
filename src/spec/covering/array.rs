//! An array under change, with what each cell alone covers kept up to date, so that a move is quick to judge.

use super::space::{Set, Space};
use crate::model::limits;
use crate::spec::model::{Cell, Level, Row};

#[derive(Clone, Copy, Default)]
struct Cover {
    rows: u32,
    /// The exclusive or of the rows that hold the combination: the row itself when there is just one.
    holders: u32,
    /// What it costs to leave it out. Zero for one that needs no row.
    weight: u32,
}

/// A combination that needs a row and has none.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    number: u32,
    len: u8,
    cells: [(u16, Level); limits::STRENGTH],
}

impl Gap {
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        self.cells[..usize::from(self.len)].iter().map(|&(factor, level)| (usize::from(factor), level))
    }

    pub fn is_in(&self, row: &[Level]) -> bool {
        self.cells().all(|(factor, level)| row[factor] == level)
    }
}

pub(super) struct Array<'a> {
    space: &'a Space,
    /// A row that was removed keeps its place.
    rows: Vec<Row>,
    pub live: Vec<usize>,
    covers: Vec<Cover>,
    /// By row and option: the weight of the combinations that would be lost if that cell changed.
    losses: Vec<i64>,
    pub gaps: Vec<Gap>,
}

impl<'a> Array<'a> {
    /// `rows` must cover all that can be covered.
    pub fn new(space: &'a Space, rows: Vec<Row>) -> Self {
        let mut array = Self {
            space,
            live: (0..rows.len()).collect(),
            covers: vec![Cover::default(); space.combinations],
            losses: vec![0; rows.len() * space.sizes.len()],
            gaps: Vec::new(),
            rows,
        };
        for set in &space.sets {
            for (index, row) in (0..).zip(&array.rows) {
                let cover = &mut array.covers[space.number(set, row)];
                (cover.rows, cover.holders) = (cover.rows + 1, cover.holders ^ index);
            }
            // What no row holds is impossible, though a row may hold it halfway through a move.
            for number in space.numbers(set) {
                let cover = &mut array.covers[number];
                cover.weight = u32::from(cover.rows > 0 && !space.is_idle(set, number));
            }
        }
        array.reset_weights();
        array
    }

    /// Forgets which combinations were hard to cover.
    pub fn reset_weights(&mut self) {
        self.losses.fill(0);
        for set in &self.space.sets {
            for number in self.space.numbers(set) {
                let cover = &mut self.covers[number];
                cover.weight = cover.weight.min(1);
                if let Cover { rows: 1, holders, weight } = *cover {
                    self.charge(holders as usize, set, weight.into());
                }
            }
        }
    }

    pub fn row(&self, index: usize) -> &[Level] {
        &self.rows[index]
    }

    pub fn live_rows(&self) -> Vec<Row> {
        self.live.iter().map(|index| self.rows[*index].clone()).collect()
    }

    pub fn losses(&self, row: usize) -> &[i64] {
        &self.losses[row * self.space.sizes.len()..][..self.space.sizes.len()]
    }

    pub fn weight(&self, gap: &Gap) -> i64 {
        self.covers[gap.number as usize].weight.into()
    }

    /// Makes a gap dearer to leave.
    pub fn press(&mut self, gap: usize) {
        let weight = &mut self.covers[self.gaps[gap].number as usize].weight;
        *weight = weight.saturating_add(1);
    }

    pub fn remove(&mut self, row: usize) {
        self.live.retain(|live| *live != row);
        for set in &self.space.sets {
            self.release(row, set, self.space.number(set, &self.rows[row]));
        }
    }

    pub fn set(&mut self, row: usize, (factor, level): Cell) {
        let (space, old) = (self.space, std::mem::replace(&mut self.rows[row][factor], level));
        for &index in &space.sets_of[factor] {
            let (set, levels) = (&space.sets[index as usize], &self.rows[row]);
            if let Some((first, stride)) = space.line(set, factor, |other| Some(levels[other])) {
                self.release(row, set, first + usize::from(old) * stride);
                self.hold(row, set, first + usize::from(level) * stride);
            }
        }
        let covers = &self.covers;
        self.gaps.retain(|gap| covers[gap.number as usize].rows == 0);
    }

    #[inline]
    fn release(&mut self, row: usize, set: &Set, number: usize) {
        let cover = &mut self.covers[number];
        (cover.rows, cover.holders) = (cover.rows - 1, cover.holders ^ row as u32);
        match *cover {
            Cover { rows: 1, holders, weight } => self.charge(holders as usize, set, weight.into()),
            Cover { rows: 0, weight: weight @ 1.., .. } => {
                self.charge(row, set, -i64::from(weight));
                let mut gap = Gap { number: number as u32, len: 0, cells: Default::default() };
                for (factor, level) in self.space.cells(set, number) {
                    gap.cells[usize::from(gap.len)] = (factor as u16, level);
                    gap.len += 1;
                }
                self.gaps.push(gap);
            }
            _ => {}
        }
    }

    #[inline]
    fn hold(&mut self, row: usize, set: &Set, number: usize) {
        let before = self.covers[number];
        self.covers[number] = Cover { rows: before.rows + 1, holders: before.holders ^ row as u32, ..before };
        match before.rows {
            0 => self.charge(row, set, before.weight.into()),
            1 => self.charge(before.holders as usize, set, -i64::from(before.weight)),
            _ => {}
        }
    }

    #[inline]
    fn charge(&mut self, row: usize, set: &Set, weight: i64) {
        let first = row * self.space.sizes.len();
        set.factors().for_each(|factor| self.losses[first + factor] += weight);
    }
}
