//! What is particular to terminals: keys, escape sequences, modes, the echo of typing, and the emulator.
//!
//! Nothing here does I/O. A driver asks where the echo is, and records that in a [`Printed`]. The comparer erases
//! only what is marked there.

mod colours;
mod console;
mod drawing;
mod echo;
mod editor;
mod emulator;
mod escapes;
mod history;
mod keys;
mod modes;
mod printed;
mod screen;
mod screen_text;
mod style;
#[cfg(test)]
mod tests;
mod window;

pub use colours::{Code, Coloured, rgb_of, style_in_words};
pub use console::{Console, Edited};
pub use drawing::moves_cursor;
pub use echo::{InputMode, Typed};
pub use emulator::Emulator;
pub use escapes::{last_visible_line, visible_tail, without_escapes};
pub use history::History;
pub use keys::{CursorKeys, Key, UnknownKey};
pub use printed::{DrawnLine, Printed};
pub use screen::{Cell, Cursor, CursorShape, Position, Row, RowBuilder, Screen, Size, Span};
pub use screen_text::{ScreenText, Strip};
pub use style::{Colour, Style, Underline};
pub use window::{is_full_screen, line_at_cursor};

/// The size of a dialogue's window.
pub const COLUMNS: u16 = 120;
pub const ROWS: u16 = 40;
