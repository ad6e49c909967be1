//! Reading the colours of a line, and the other styles that escape codes give it.

use std::ops::Range;
use std::sync::LazyLock;

use anstyle::{Ansi256Color, Color, Effects, RgbColor, Style};
use bstr::ByteSlice;
use regex::bytes::Regex;

use super::escapes::ESCAPE;

/// `tput` chooses the usual character set before a code, and `grep` erases to the end of the line after one.
static CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)(?:\x1b\(B)?\x1b\[([0-9;]*)m(?:\x1b\[K)?").expect("a valid regex"));

/// How far before a line the codes are read that are still in force at its start.
const LOOK_BACK: usize = 4096;

const COLOUR_NAMES: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

/// A line without its codes, and the style of each of its bytes.
///
/// A code that is not understood stays in the text. So does one that hides text or makes it blink.
pub struct Coloured {
    pub text: Vec<u8>,
    /// Not empty. Each code starts one.
    runs: Vec<Run>,
}

struct Run {
    /// In the text without codes.
    start: usize,
    /// The bytes of its code in the source. Its text follows them.
    code: Range<usize>,
    style: Style,
}

impl Coloured {
    /// The `line` of `source`, with all its codes left in the text.
    pub fn verbatim(source: &[u8], line: Range<usize>) -> Self {
        let run = Run { start: 0, code: line.start..line.start, style: Style::new() };
        Self { text: source[line].to_vec(), runs: vec![run] }
    }

    /// The `line` of `source`.
    pub fn read(source: &[u8], line: Range<usize>) -> Self {
        let mut style = style_after(&source[line.start.saturating_sub(LOOK_BACK)..line.start]);
        let mut runs = vec![Run { start: 0, code: line.start..line.start, style }];
        if !source[line.clone()].contains(&ESCAPE) {
            return Self { text: source[line].to_vec(), runs };
        }
        let mut text = Vec::with_capacity(line.len());
        let mut copied = line.start;
        for found in CODE.captures_iter(&source[line.clone()]) {
            let Some(next) = applied(style, &found[1]) else { continue };
            let code = line.start + found.get_match().start()..line.start + found.get_match().end();
            text.extend_from_slice(&source[copied..code.start]);
            copied = code.end;
            style = next;
            runs.push(Run { start: text.len(), code, style });
        }
        text.extend_from_slice(&source[copied..line.end]);
        Self { text, runs }
    }

    fn run_at(&self, offset: usize) -> &Run {
        &self.runs[self.runs.partition_point(|run| run.start <= offset) - 1]
    }

    pub fn style_at(&self, offset: usize) -> Style {
        self.run_at(offset).style
    }

    /// Where the byte at `offset` of the text is in the source.
    pub fn source_of(&self, offset: usize) -> usize {
        let run = self.run_at(offset);
        run.code.end + offset - run.start
    }

    pub fn has_codes(&self) -> bool {
        self.runs.len() > 1
    }

    /// The codes that stand just before any of the bytes at `offsets`.
    pub fn codes_before(&self, offsets: Range<usize>) -> impl Iterator<Item = Code> {
        let coded = &self.runs[1..];
        let from = coded.partition_point(|run| run.start < offsets.start);
        let within = coded[from..].iter().take_while(move |run| run.start < offsets.end);
        within.map(|run| Code { offset: run.start, source: run.code.clone() })
    }
}

pub struct Code {
    /// In the text without codes.
    pub offset: usize,
    pub source: Range<usize>,
}

/// The style that is in force at the end of `text`.
fn style_after(text: &[u8]) -> Style {
    if !text.contains(&ESCAPE) {
        return Style::new();
    }
    let last_reset = text.rfind(b"\x1b[0m").unwrap_or(0);
    CODE.captures_iter(&text[last_reset..]).fold(Style::new(), |style, code| applied(style, &code[1]).unwrap_or(style))
}

/// `style` after a code with these parameters, unless one of them cannot be shown.
fn applied(mut style: Style, parameters: &[u8]) -> Option<Style> {
    let number = |digits: &[u8]| if digits.is_empty() { Some(0) } else { digits.to_str().ok()?.parse::<u8>().ok() };
    let mut numbers = parameters.split_str(";").map(number);
    while let Some(number) = numbers.next() {
        let without = |effects: Effects| style.effects(style.get_effects().remove(effects));
        let from_palette = |index: u8| Some(Color::Ansi256(Ansi256Color(index)));
        style = match number? {
            0 => Style::new(),
            1 => style.bold(),
            2 => style.dimmed(),
            3 => style.italic(),
            4 => style.underline(),
            7 => style.invert(),
            9 => style.strikethrough(),
            22 => without(Effects::BOLD | Effects::DIMMED),
            23 => without(Effects::ITALIC),
            24 => without(Effects::UNDERLINE),
            27 => without(Effects::INVERT),
            29 => without(Effects::STRIKETHROUGH),
            number @ 30..=37 => style.fg_color(from_palette(number - 30)),
            38 => style.fg_color(Some(extended_colour(&mut numbers)?)),
            39 => style.fg_color(None),
            number @ 40..=47 => style.bg_color(from_palette(number - 40)),
            48 => style.bg_color(Some(extended_colour(&mut numbers)?)),
            49 => style.bg_color(None),
            number @ 90..=97 => style.fg_color(from_palette(number - 90 + 8)),
            number @ 100..=107 => style.bg_color(from_palette(number - 100 + 8)),
            _ => return None,
        };
    }
    Some(style)
}

fn extended_colour(numbers: &mut impl Iterator<Item = Option<u8>>) -> Option<Color> {
    let mut next = || numbers.next().flatten();
    match next()? {
        5 => Some(Color::Ansi256(Ansi256Color(next()?))),
        2 => Some(Color::Rgb(RgbColor(next()?, next()?, next()?))),
        _ => None,
    }
}

/// `bold red on white`, or `plain`.
pub fn style_in_words(style: Style) -> String {
    let effects = [
        (Effects::BOLD, "bold"),
        (Effects::DIMMED, "dim"),
        (Effects::ITALIC, "italic"),
        (Effects::UNDERLINE, "underlined"),
        (Effects::INVERT, "inverse"),
        (Effects::STRIKETHROUGH, "struck out"),
    ];
    let in_force = effects.into_iter().filter(|(effect, _)| style.get_effects().contains(*effect));
    let mut words: Vec<_> = in_force.map(|(_, name)| name.to_owned()).collect();
    words.extend(style.get_fg_color().map(colour_name));
    words.extend(style.get_bg_color().map(|colour| format!("on {}", colour_name(colour))));
    if words.is_empty() { "plain".to_owned() } else { words.join(" ") }
}

fn colour_name(colour: Color) -> String {
    let index = match colour {
        Color::Ansi(colour) => Ansi256Color::from_ansi(colour).index(),
        Color::Ansi256(colour) => colour.index(),
        Color::Rgb(RgbColor(red, green, blue)) => return format!("#{red:02x}{green:02x}{blue:02x}"),
    };
    match usize::from(index) {
        index @ 0..8 => COLOUR_NAMES[index].to_owned(),
        index @ 8..16 => format!("bright {}", COLOUR_NAMES[index - 8]),
        index => format!("colour {index}"),
    }
}

/// The red, green and blue of a colour in xterm's palette.
pub fn rgb_of(colour: Color) -> RgbColor {
    const BASIC: [u32; 16] = [
        0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000, 0x00ff00,
        0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
    ];
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let index = match colour {
        Color::Ansi(colour) => Ansi256Color::from_ansi(colour).index(),
        Color::Ansi256(colour) => colour.index(),
        Color::Rgb(colour) => return colour,
    };
    match index {
        0..16 => {
            let [_, red, green, blue] = BASIC[usize::from(index)].to_be_bytes();
            RgbColor(red, green, blue)
        }
        16..232 => {
            let level = |place: u8| LEVELS[usize::from((index - 16) / place % 6)];
            RgbColor(level(36), level(6), level(1))
        }
        232.. => {
            let grey = 8 + 10 * (index - 232);
            RgbColor(grey, grey, grey)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_style_lasts_into_the_next_line() {
        let source = b"\x1b[1;38;5;200mone\ntwo\x1b[22;44m three\n";
        let line = Coloured::read(source, 17..source.len());
        assert_eq!(line.text, b"two three\n");
        assert_eq!(style_in_words(line.style_at(0)), "bold colour 200");
        assert_eq!(style_in_words(line.style_at(4)), "colour 200 on blue");
        assert_eq!(&source[line.source_of(4)..], b"three\n");
    }

    #[test]
    fn codes_that_hide_text_or_are_malformed_stay_in_it() {
        let source = b"\x1b[8msecret\x1b[38;5m\x1b[999m\x1b[2J";
        assert_eq!(Coloured::read(source, 0..source.len()).text, source);
    }
}
