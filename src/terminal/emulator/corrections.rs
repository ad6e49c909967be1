//! The sequences that the emulator's library gets wrong, or does not keep. A second parser finds them in the same output.

use std::collections::BTreeSet;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::{Attr, Handler};
use alacritty_terminal::vte::{Params, Perform};

use super::Emulator;

/// The library has no flag for it, and leaves this one bit unused.
pub(super) const BLINKING: Flags = Flags::from_bits_retain(1 << 15);

/// A sequence that has just been read, and cannot be left to the library as it is.
#[derive(Clone, Copy, Debug)]
pub(super) enum Correction {
    /// With a count past the margin, the library erases to the left of the cursor too.
    DeleteCharacters(usize),
    /// The library draws each one, so a few bytes could keep it busy for long.
    Repeat(usize),
    /// In the second row, the library leaves the first.
    EraseAbove,
    /// The modes 47 and 1047, which the library lacks.
    AlternateScreen(bool),
    /// The library lacks it.
    SoftReset,
    /// A change of style, with what it says that the library drops.
    Style(DroppedStyle),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct DroppedStyle {
    pub blinks: Option<bool>,
    pub is_double_underlined: bool,
}

#[derive(Default)]
pub(super) struct Extras {
    /// The parser stops as soon as there is one.
    pub correction: Option<Correction>,
    pub is_in_update: bool,
    pub updates: u64,
    pub is_reversed: bool,
    /// What the subject has used and no screen shows, in words.
    pub undrawn: BTreeSet<&'static str>,
}

impl Extras {
    fn switch_mode(&mut self, mode: &[u16], is_on: bool) {
        match mode {
            [5] => self.is_reversed = is_on,
            [47 | 1047] => self.correction = Some(Correction::AlternateScreen(is_on)),
            [2026] => {
                self.updates += u64::from(self.is_in_update && !is_on);
                self.is_in_update = is_on;
            }
            _ => {}
        }
    }

    fn change_style(&mut self, parameters: &Params) {
        let mut dropped = DroppedStyle::default();
        let mut parameters = parameters.iter();
        while let Some(parameter) = parameters.next() {
            match parameter {
                [0] => dropped = DroppedStyle::default(),
                [5 | 6] => dropped.blinks = Some(true),
                [25] => dropped.blinks = Some(false),
                [21] => dropped.is_double_underlined = true,
                [4 | 24, ..] => dropped.is_double_underlined = false,
                [53] => self.note_undrawn("overlines"),
                // The numbers of a colour follow: one from a palette, or three.
                [38 | 48 | 58] => {
                    let is_from_palette = parameters.next() == Some(&[5]);
                    parameters.nth(if is_from_palette { 0 } else { 2 });
                }
                _ => {}
            }
        }
        if dropped != DroppedStyle::default() {
            self.correction = Some(Correction::Style(dropped));
        }
    }

    fn note_undrawn(&mut self, feature: &'static str) {
        self.undrawn.insert(feature);
    }
}

impl Perform for Extras {
    fn csi_dispatch(&mut self, parameters: &Params, intermediates: &[u8], _: bool, action: char) {
        let first = parameters.iter().next().and_then(|it| it.first().copied()).map_or(0, usize::from);
        match (intermediates, action) {
            (b"?", 'h' | 'l') => {
                for mode in parameters {
                    self.switch_mode(mode, action == 'h');
                }
            }
            ([], 'm') => self.change_style(parameters),
            ([], 'P') if first > 1 => self.correction = Some(Correction::DeleteCharacters(first)),
            ([], 'b') if first > 1000 => self.correction = Some(Correction::Repeat(first)),
            ([], 'J') if first == 1 => self.correction = Some(Correction::EraseAbove),
            ([], 's') if first > 1 => self.note_undrawn("left and right margins"),
            (b"!", 'p') => self.correction = Some(Correction::SoftReset),
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _: bool, byte: u8) {
        match (intermediates, byte) {
            ([], b'c') => *self = Self { updates: self.updates, ..Self::default() },
            (b"#", b'3' | b'4' | b'6') => self.note_undrawn("rows of double size"),
            _ => {}
        }
    }

    fn hook(&mut self, _: &Params, intermediates: &[u8], _: bool, action: char) {
        if intermediates.is_empty() && action == 'q' {
            self.note_undrawn("sixel images");
        }
    }

    fn terminated(&self) -> bool {
        self.correction.is_some()
    }
}

impl Emulator {
    /// `output` ends with the last byte of the sequence that needs the `correction`.
    pub(super) fn show_corrected(&mut self, output: &[u8], correction: Correction) {
        const CANCEL: &str = "\x18";
        // Setting the margins back moves the cursor, so that is saved around it.
        const SOFT_RESET: &str = "\x1b[m\x1b(B\x1b7\x1b[r\x1b8\x1b[4l\x1b[?1l\x1b>\x1b[?25h";
        let (start, last_byte) = output.split_at(output.len() - 1);
        self.processor.advance(&mut self.term, start);
        let columns = self.term.columns();
        let cells = columns * self.term.screen_lines();
        let in_its_place = match correction {
            Correction::DeleteCharacters(count) => {
                format!("{CANCEL}\x1b[{}P", count.min(columns - usize::from(self.position().column)))
            }
            // Once the screen is full, only the column of the last one matters.
            Correction::Repeat(count) if count > cells + columns => {
                format!("{CANCEL}\x1b[{}b", cells + (count - cells) % columns)
            }
            Correction::SoftReset => format!("{CANCEL}{SOFT_RESET}"),
            _ => String::from_utf8_lossy(last_byte).into_owned(),
        };
        let was_bold = self.term.grid().cursor.template.flags.contains(Flags::BOLD);
        self.processor.advance(&mut self.term, in_its_place.as_bytes());
        match correction {
            Correction::EraseAbove if self.position().row == 1 => self.term.grid_mut().reset_region(..Line(1)),
            Correction::AlternateScreen(is_on) if is_on != self.is_on_alternate_screen() => self.term.swap_alt(),
            Correction::Style(DroppedStyle { blinks, is_double_underlined }) => {
                if is_double_underlined {
                    // The library takes it for the end of bold.
                    self.term.grid_mut().cursor.template.flags.set(Flags::BOLD, was_bold);
                    self.term.terminal_attribute(Attr::DoubleUnderline);
                }
                if let Some(blinks) = blinks {
                    self.term.grid_mut().cursor.template.flags.set(BLINKING, blinks);
                }
            }
            _ => {}
        }
    }
}
