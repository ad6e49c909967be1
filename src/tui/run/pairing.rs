//! The lines of two live transcripts, set so that each channel of a command stands beside the same one.

use std::cmp::Ordering;

use bstr::ByteSlice;

use crate::compare::Channel;
use crate::model::Pair;
use crate::report::transcript::{LineKind, LineRole, TranscriptReader};

#[derive(Clone, Copy)]
pub(super) struct LiveLine<'a> {
    pub bytes: &'a [u8],
    pub kind: LineKind,
}

/// `None` is a gap, beside a line that only the other side has.
pub(super) type Column<'a> = Vec<Option<LiveLine<'a>>>;

/// The last line is the one that has not ended, and may be empty.
pub(super) fn column_of(text: &[u8]) -> Column<'_> {
    let mut reader = TranscriptReader::default();
    text.split_str("\n").map(|bytes| Some(LiveLine { bytes, kind: reader.read(bytes) })).collect()
}

/// Otherwise one more line of output would stand beside the other side's exit status, as if that differed.
pub(super) fn with_gaps<'a>(columns: Pair<&Column<'a>>) -> Pair<Column<'a>> {
    let mut rest = columns.map(|column| Vec::from_iter(column.iter().flatten().copied()).into_iter().peekable());
    let mut paired = Pair::<Column>::default();
    // A last line has not ended, so its channel is not known yet.
    while rest.old.len() > 1 && rest.new.len() > 1 {
        let order = rest.old.peek().map(|line| line.kind.place).cmp(&rest.new.peek().map(|line| line.kind.place));
        paired.old.push(rest.old.next_if(|_| order != Ordering::Greater));
        paired.new.push(rest.new.next_if(|_| order != Ordering::Less));
    }
    paired.old.extend(rest.old.map(Some));
    paired.new.extend(rest.new.map(Some));
    paired
}

/// The lines of the scripts that have ended. Until then, a stream that is missing may only be late.
pub(super) fn of_ended_scripts<'a, 'b>(column: &'a [Option<LiveLine<'b>>]) -> &'a [Option<LiveLine<'b>>] {
    let is_exit =
        |line: &LiveLine| line.kind.place.channel == Some(Channel::Exit) && line.kind.role != LineRole::Printed;
    let last = column.iter().rposition(|line| line.as_ref().is_some_and(is_exit));
    &column[..last.map_or(0, |last| last + 1)]
}

/// Each line with its end. A gap is a line that no subject can print.
pub(super) fn text_of(lines: &[Option<LiveLine>]) -> Vec<u8> {
    let mut text = Vec::new();
    for line in lines {
        text.extend_from_slice(line.map_or("‹›".as_bytes(), |line| line.bytes));
        text.push(b'\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_that_is_shorter_or_missing_gets_gaps() {
        let old = column_of("› a\n‹stdout›\n1\n2\n‹exit status 0›\n".as_bytes());
        let new = column_of("› a\n‹stdout›\n1\n‹stderr›\noh\n‹exit status 0›\n› b\n‹stderr›\n".as_bytes());
        let texts = with_gaps(Pair { old: &old, new: &new }).map(|column| text_of(of_ended_scripts(&column)));
        assert_eq!(texts.old.as_bstr(), "› a\n‹stdout›\n1\n2\n‹›\n‹›\n‹exit status 0›\n");
        assert_eq!(texts.new.as_bstr(), "› a\n‹stdout›\n1\n‹›\n‹stderr›\noh\n‹exit status 0›\n");
    }
}
