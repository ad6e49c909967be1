//! Telling the echo of an input from the answer to it.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::model::{Echo, limits};

/// `output` without the echo of the line `typed`. Where no echo can be recognized, all of it is answer.
pub fn without_echo<'a>(typed: &[u8], echo: Echo, output: &'a [u8]) -> Cow<'a, [u8]> {
    let after_copy = |at: usize| {
        let rest = output[at..].strip_prefix(typed)?;
        rest.strip_prefix(b"\n").or_else(|| rest.strip_prefix(b"\r\n"))
    };
    match (echo, after_copy(0)) {
        (Echo::None, _) => output.into(),
        (_, Some(answer)) => answer.into(),
        // The terminal's copy is exact, but something that the subject had yet to print may come before it.
        (Echo::Terminal, None) => {
            let copy = output.find_iter(typed).find_map(|at| Some([&output[..at], after_copy(at)?].concat()));
            copy.map_or(output.into(), Cow::Owned)
        }
        (Echo::Editor, None) => output[drawn_line_end(typed, output).unwrap_or(0)..].into(),
    }
}

/// Where a line editor has finished drawing `typed`: just past the first line end at which the screen shows it.
fn drawn_line_end(typed: &[u8], output: &[u8]) -> Option<usize> {
    let typed = ink(&typed.to_str_lossy());
    // The longest that redrawing the whole line after every key can take.
    let longest = 4096 + (typed.len() + 256) * typed.len() * 4;
    let mut terminal = new_terminal();
    let mut end = 0;
    for line in output[..output.len().min(longest)].lines_with_terminator() {
        end += line.len();
        terminal.process(line.strip_suffix(b"\n")?);
        if shows(&ink(&terminal.screen().contents()), &typed) {
            return Some(end);
        }
        if typed.len() < usize::from(limits::WINDOW_COLUMNS) / 4 {
            // Too short to have wrapped, so it would have been on this line.
            return None;
        }
        terminal.process(b"\r\n");
    }
    None
}

/// A screen of the size that subjects get.
pub fn new_terminal() -> vt100::Parser {
    let size = |cells: u16| cells.try_into().expect("the window is not empty");
    vt100::Parser::new(size(limits::WINDOW_ROWS), size(limits::WINDOW_COLUMNS), 0)
}

/// Editors pad and wrap as they like, so only what is not blank tells.
fn ink(text: &str) -> String {
    text.chars().filter(|character| !character.is_whitespace()).collect()
}

/// Whether the screen ends in the typed line, or in as much of its end as an editor that scrolls can show.
fn shows(screen: &str, typed: &str) -> bool {
    const ENOUGH: usize = 8;
    let shared = screen.chars().rev().zip(typed.chars().rev()).take_while(|(shown, typed)| shown == typed).count();
    // An editor that scrolls marks the cut with one character, such as readline's `<`.
    screen.ends_with(typed) || (shared >= ENOUGH && screen.chars().count() <= shared + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(typed: &str, echo: Echo, output: &str) -> String {
        without_echo(typed.as_bytes(), echo, output.as_bytes()).to_str_lossy().into_owned()
    }

    #[test]
    fn a_program_that_repeats_its_input_still_shows_it() {
        assert_eq!(answer("hi", Echo::Terminal, "hi\nhi\n> "), "hi\n> ");
        assert_eq!(answer("hi", Echo::None, "hi\n> "), "hi\n> ");
    }

    #[test]
    fn redraws_after_every_key_are_echo() {
        let redrawn = "\r\x1b[0K> g\r\x1b[3C\r\x1b[0K> go \x1b[90mhint\x1b[0m\r\x1b[4C\r\x1b[0K> go\r\x1b[4C\nOK\n> ";
        assert_eq!(answer("go", Echo::Editor, redrawn), "OK\n> ");
    }

    #[test]
    fn a_line_that_scrolled_sideways_is_echo() {
        let typed = format!("select '{}', 12345678;", "x".repeat(200));
        assert_eq!(answer(&typed, Echo::Editor, "select 'xxx\r<xx', 12345678;\nrow\n> "), "row\n> ");
    }

    #[test]
    fn output_that_is_not_the_input_is_kept() {
        assert_eq!(answer("y", Echo::Editor, "Deleted.\n> "), "Deleted.\n> ");
    }
}
