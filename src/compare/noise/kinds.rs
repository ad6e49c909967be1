//! The kinds of character in some text. Digits are one kind, letters are four, and each mark is its own.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::compare) struct Kinds(u128);

impl Kinds {
    const EMPTY: u8 = b'1';
    const BEYOND_ASCII: u8 = b'2';

    pub fn of(value: &[u8]) -> Self {
        let kind = |byte: &u8| match byte {
            b'0'..=b'9' => b'0',
            b'a'..=b'f' => b'a',
            b'g'..=b'z' => b'g',
            b'A'..=b'F' => b'A',
            b'G'..=b'Z' => b'G',
            0x80.. => Self::BEYOND_ASCII,
            _ => *byte,
        };
        if value.is_empty() {
            return Self(1 << Self::EMPTY);
        }
        Self(value.iter().map(kind).fold(0, |kinds, kind| kinds | 1 << kind))
    }

    pub fn of_all(values: &[&[u8]]) -> Self {
        Self(values.iter().fold(0, |kinds, value| kinds | Self::of(value).0))
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// With the kinds that other values would likely have, if a few have these: an id's letters come with digits.
    pub fn widened(self) -> Self {
        let has = |kind: u8| self.0 & 1 << kind != 0;
        let likely: [(bool, &[u8]); 4] = [
            (has(b'g'), b"a"),
            (has(b'G'), b"A"),
            (has(b'a') && !has(b'g'), b"0"),
            (has(b'A') && !has(b'G') && !has(b'g'), b"0"),
        ];
        likely.into_iter().filter(|(applies, _)| *applies).fold(self, |kinds, (_, more)| kinds.with(Self::of(more)))
    }

    pub fn each(self) -> impl Iterator<Item = u8> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let kind = (rest != 0).then(|| rest.trailing_zeros())?;
            rest &= rest - 1;
            Some(kind as u8)
        })
    }

    /// A regex for text of these kinds on one line.
    pub fn pattern(self) -> Option<String> {
        let mut class = String::new();
        for kind in self.each() {
            match kind {
                b'0' => class.push_str("0-9"),
                b'a' | b'A' => class.extend([kind, b'-', kind + 5].map(char::from)),
                b'g' | b'G' => class.extend([kind, b'-', kind + 19].map(char::from)),
                Self::BEYOND_ASCII => class.push_str(r"\P{ascii}"),
                Self::EMPTY | 0..b' ' | 0x7f => return None,
                _ => class.push_str(&regex::escape(&char::from(kind).to_string())),
            }
        }
        Some(if class == "0-9" {
            r"\d+".to_owned()
        } else {
            format!("[{}]+", class.replace("a-fg-z", "a-z").replace("A-FG-Z", "A-Z"))
        })
    }
}
