//! A text with its passwords put back, for what has to see it as the subject wrote it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use bstr::{ByteSlice, ByteVec};
use regex::bytes::{Captures, Regex};

use super::occurrences::Form;
use super::{ESCAPED_OPENING, OPENING, Secrets};

pub struct Revealed<'a> {
    pub text: Cow<'a, [u8]>,
    /// In order.
    stand_ins: Vec<StandIn>,
}

struct StandIn {
    hidden: Range<usize>,
    revealed: Range<usize>,
}

impl Secrets {
    /// Whether `hidden` may hold a stand-in, for a known password or another.
    pub fn may_be_in(hidden: &[u8]) -> bool {
        hidden.contains_str(OPENING) || super::packed::is_gzip(hidden)
    }

    pub fn revealed<'a>(&self, hidden: &'a [u8]) -> Revealed<'a> {
        let mut stand_ins = Vec::new();
        if self.is_empty() || !Self::may_be_in(hidden) {
            return Revealed { text: hidden.into(), stand_ins };
        }
        let mut meanings = vec![(ESCAPED_OPENING.to_owned(), OPENING)];
        for secret in self.0.iter() {
            meanings.extend([Form::Text, Form::Binary].map(|form| (secret.stand_in(form), &*secret.user.password)));
        }
        let mut text = Vec::with_capacity(hidden.len());
        let mut copied = 0;
        for start in hidden.find_iter(OPENING) {
            let found = meanings.iter().find(|(stand_in, _)| hidden[start..].starts_with_str(stand_in));
            let Some((stand_in, meaning)) = found.filter(|_| start >= copied) else { continue };
            text.push_str(&hidden[copied..start]);
            copied = start + stand_in.len();
            stand_ins.push(StandIn { hidden: start..copied, revealed: text.len()..text.len() + meaning.len() });
            text.push_str(meaning);
        }
        text.push_str(&hidden[copied..]);
        Revealed { text: text.into(), stand_ins }
    }

    /// A file with the layout that the subject gave it. A password that is not known here is filled in as `*bob**`.
    pub fn reveal_layout(&self, hidden: &[u8]) -> Vec<u8> {
        static WITH_LENGTH: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\{password(?: of ([^{}]*))?, ([0-9]{1,4}) bytes\}").expect("a valid regex"));
        let filled = |found: &Captures| {
            if self.0.iter().any(|secret| secret.stand_in(Form::Binary).as_bytes() == &found[0]) {
                return found[0].to_vec();
            }
            let mut filling = [&b"*"[..], found.get(1).map_or(&b""[..], |name| name.as_bytes())].concat();
            filling.resize(found[2].to_str_lossy().parse().unwrap_or_default(), b'*');
            filling
        };
        self.reveal(&WITH_LENGTH.replace_all(hidden, filled)).into_owned()
    }
}

impl Revealed<'_> {
    /// The bytes of the hidden text that stand for `range`, less any password of which it covers only a part.
    pub fn hidden_range(&self, range: Range<usize>) -> Option<Range<usize>> {
        let start = self.hidden_offset(range.start, |stand_in| stand_in.end);
        let end = self.hidden_offset(range.end, |stand_in| stand_in.start);
        (start < end).then_some(start..end)
    }

    /// `within` chooses an end of the stand-in, for an offset in the middle of a password.
    fn hidden_offset(&self, offset: usize, within: impl Fn(&Range<usize>) -> usize) -> usize {
        let earlier = self.stand_ins.partition_point(|stand_in| stand_in.revealed.start < offset);
        match self.stand_ins[..earlier].last() {
            None => offset,
            Some(last) if offset < last.revealed.end => within(&last.hidden),
            Some(last) => last.hidden.end.saturating_add(offset - last.revealed.end),
        }
    }
}
