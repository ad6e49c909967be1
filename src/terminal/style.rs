//! How one cell of a screen is drawn.

use anstyle::{Ansi256Color, Color, Effects, RgbColor};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Colour {
    /// One of xterm's 256.
    Palette(u8),
    Rgb([u8; 3]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Underline {
    Single,
    Double,
    Curly,
    Dotted,
    Dashed,
}

/// A colour that is not set is the terminal's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Style {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreground: Option<Colour>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub background: Option<Colour>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_bold: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_dim: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_italic: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_inverse: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_struck_out: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub blinks: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub underline: Option<Underline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub underline_colour: Option<Colour>,
}

impl Style {
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    /// As much of it as shows on a cell with no character.
    pub fn on_blank(self) -> Self {
        if self.underline.is_some() || self.is_struck_out {
            return Self { is_bold: false, is_italic: false, ..self };
        }
        match self.foreground {
            Some(colour) if self.is_inverse => Self { background: Some(colour), ..Self::default() },
            None if self.is_inverse => Self { is_inverse: true, ..Self::default() },
            _ => Self { background: self.background, ..Self::default() },
        }
    }

    /// The one escape code that gives this style, whatever came before it.
    pub fn code(&self) -> String {
        let mut code = "\x1b[0".to_owned();
        let underline = match self.underline {
            None | Some(Underline::Single) => ";4",
            Some(Underline::Double) => ";4:2",
            Some(Underline::Curly) => ";4:3",
            Some(Underline::Dotted) => ";4:4",
            Some(Underline::Dashed) => ";4:5",
        };
        let effects = [
            (self.is_bold, ";1"),
            (self.is_dim, ";2"),
            (self.is_italic, ";3"),
            (self.underline.is_some(), underline),
            (self.blinks, ";5"),
            (self.is_inverse, ";7"),
            (self.is_struck_out, ";9"),
        ];
        for (is_on, parameter) in effects {
            if is_on {
                code += parameter;
            }
        }
        for (colour, parameter) in [(self.foreground, 38), (self.background, 48), (self.underline_colour, 58)] {
            match colour {
                Some(Colour::Palette(index)) => code += &format!(";{parameter};5;{index}"),
                Some(Colour::Rgb([red, green, blue])) => code += &format!(";{parameter};2;{red};{green};{blue}"),
                None => {}
            }
        }
        code + "m"
    }
}

impl From<Colour> for Color {
    fn from(colour: Colour) -> Self {
        match colour {
            Colour::Palette(index) => Ansi256Color(index).into(),
            Colour::Rgb([red, green, blue]) => RgbColor(red, green, blue).into(),
        }
    }
}

impl From<Style> for anstyle::Style {
    fn from(style: Style) -> Self {
        let effects = Effects::new()
            .set(Effects::BOLD, style.is_bold)
            .set(Effects::DIMMED, style.is_dim)
            .set(Effects::ITALIC, style.is_italic)
            .set(Effects::UNDERLINE, style.underline.is_some())
            .set(Effects::INVERT, style.is_inverse)
            .set(Effects::STRIKETHROUGH, style.is_struck_out);
        Self::new()
            .effects(effects)
            .fg_color(style.foreground.map(Into::into))
            .bg_color(style.background.map(Into::into))
    }
}
