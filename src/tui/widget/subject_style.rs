//! The colours that a subject gave its text, as they are drawn on the theme's background.

use anstyle::{Ansi256Color, Effects, RgbColor};
use ratatui::style::{Color, Modifier, Style};

use crate::terminal::rgb_of;
use crate::tui::theme::Theme;

/// Text whose brightness is nearer than this to its background's, of 255, is hard to read.
const LEAST_CONTRAST: u32 = 90;

/// The subject's `style` as it is drawn. A theme without colours needs bold and underline for its own meanings.
pub fn subject_style(style: anstyle::Style, theme: &Theme) -> Style {
    let has_colours = theme.added_word.fg.or(theme.added_word.bg).is_some();
    if style.is_plain() || !has_colours {
        return Style::new();
    }
    let mut drawn = Style::new();
    let background = style.get_bg_color().or_else(|| theme.base.bg.and_then(known_colour));
    drawn.bg = style.get_bg_color().map(screen_colour);
    // The theme's colour for text may be lost on the subject's background too.
    let on_own_background = || style.get_bg_color().map(|background| opposite(background).into());
    drawn.fg =
        style.get_fg_color().or_else(on_own_background).and_then(|it| legible(it, background)).map(screen_colour);
    let effects = [
        (Effects::BOLD, Modifier::BOLD),
        (Effects::DIMMED, Modifier::DIM),
        (Effects::ITALIC, Modifier::ITALIC),
        (Effects::UNDERLINE, Modifier::UNDERLINED),
        (Effects::INVERT, Modifier::REVERSED),
        (Effects::STRIKETHROUGH, Modifier::CROSSED_OUT),
    ];
    for (effect, modifier) in effects {
        if style.get_effects().contains(effect) {
            drawn = drawn.add_modifier(modifier);
        }
    }
    drawn
}

/// `colour`, or a tint of it that can be read on `background`. If that is not known, black and white are not risked.
fn legible(colour: anstyle::Color, background: Option<anstyle::Color>) -> Option<anstyle::Color> {
    let RgbColor(red, green, blue) = rgb_of(colour);
    let Some(background) = background else {
        let is_extreme = red.max(green).max(blue) < 64 || red.min(green).min(blue) > 208;
        return (!is_extreme).then_some(colour);
    };
    if brightness(colour).abs_diff(brightness(background)) >= LEAST_CONTRAST {
        return Some(colour);
    }
    let target = opposite(background).r();
    let tinted = |level: u8| level / 5 * 3 + target / 5 * 2;
    Some(RgbColor(tinted(red), tinted(green), tinted(blue)).into())
}

fn brightness(colour: anstyle::Color) -> u32 {
    let RgbColor(red, green, blue) = rgb_of(colour);
    (30 * u32::from(red) + 59 * u32::from(green) + 11 * u32::from(blue)) / 100
}

/// White for a dark colour, and black for a light one.
fn opposite(colour: anstyle::Color) -> RgbColor {
    if brightness(colour) < 128 { RgbColor(255, 255, 255) } else { RgbColor(0, 0, 0) }
}

fn known_colour(colour: Color) -> Option<anstyle::Color> {
    match colour {
        Color::Black => Some(Ansi256Color(0).into()),
        Color::White => Some(Ansi256Color(15).into()),
        Color::Indexed(index) => Some(Ansi256Color(index).into()),
        Color::Rgb(red, green, blue) => Some(RgbColor(red, green, blue).into()),
        _ => None,
    }
}

fn screen_colour(colour: anstyle::Color) -> Color {
    match colour {
        anstyle::Color::Ansi(colour) => Color::Indexed(Ansi256Color::from_ansi(colour).index()),
        anstyle::Color::Ansi256(colour) => Color::Indexed(colour.index()),
        anstyle::Color::Rgb(RgbColor(red, green, blue)) => Color::Rgb(red, green, blue),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn theme(background: Color) -> Theme {
        Theme { base: Style::new().bg(background), added_word: Style::new().on_green(), ..Theme::default() }
    }

    #[test]
    fn the_subject_s_colours_show_but_never_vanish() {
        let [black, green] = [0, 2].map(|index| Ansi256Color(index).on_default());
        assert_eq!(subject_style(green.bold(), &theme(Color::Black)), Style::new().fg(Color::Indexed(2)).bold());
        assert_eq!(subject_style(black, &theme(Color::White)).fg, Some(Color::Indexed(0)));
        assert_eq!(subject_style(black, &theme(Color::Black)).fg, Some(Color::Rgb(102, 102, 102)));
        assert_eq!(subject_style(black, &theme(Color::Reset)).fg, None);
        assert_eq!(subject_style(green.bold(), &Theme::default()), Style::new());
    }
}
