//! Finding the timestamps that fall within a session's running time. A label spells the format, which still counts.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, LazyLock, OnceLock};

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use memchr::memmem::Finder;
use parking_lot::Mutex;
use regex::bytes::{Captures, Regex};

use crate::model::Period;

/// A subject that reads the coarse clock is up to a tick behind.
const SLACK_MS: i64 = 20;
const DAY_MS: i64 = 86_400_000;
/// In nanoseconds.
pub(super) const MS: i64 = 1_000_000;

#[rustfmt::skip]
const DATE_FORMATS: [&str; 25] = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m/%d/%y",
    "%d/%m/%y", "%-m/%-d/%Y", "%d/%b/%Y", "%d-%b-%Y", "%d %b %Y", "%-d %b %Y", "%d %B %Y", "%-d %B %Y", "%B %d, %Y",
    "%B %-d, %Y", "%b %d, %Y", "%b %-d, %Y", "%b %e", "%b %d", "%b %-d", "%B %-d",
];
const WEEKDAY_FORMATS: [&str; 5] = ["%a ", "%a, ", "%A ", "%A, ", ""];

static TIMES: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?x-u)
        (?<epoch>[0-9]{10,}) (?<epoch_fraction>\.[0-9]+)?
      | (?<hour>[0-9]+) : (?<minute>[0-9]{2}) (?: : (?<second>[0-9]{2}) (?<fraction>[.,][0-9]+)? )? (?<half>\ ?[AaPp][Mm]\b)?
      | (?<day>[0-9]{8}[T_-]|[0-9]{4}-[0-9]{2}-[0-9]{2}[T_\ -]) (?<packed>[0-9]{6}|[0-9]{2}[.-][0-9]{2}[.-][0-9]{2})\b";
    Regex::new(source).expect("a valid regex")
});

pub(super) struct Clock {
    periods: Vec<(Source, Period)>,
    /// Around all the periods. Nearly every number that is asked about lies outside.
    whole: RangeInclusive<i64>,
    days: OnceLock<Vec<(Arc<Day>, Meanings)>>,
}

/// What was going on when the clock was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Session,
    Prepare,
}

/// All that a time may be, as a set of bits for each question about it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Meanings {
    sources: u8,
    /// The subject's own zone, and UTC.
    zones: u8,
    /// 24 hours, and 12.
    dials: u8,
}

impl Meanings {
    const EITHER: u8 = 0b11;

    fn of(source: Source, zones: u8) -> Self {
        Self { sources: 1 << source as u8, zones, dials: Self::EITHER }
    }

    fn or(self, other: Self) -> Self {
        Self { sources: self.sources | other.sources, zones: self.zones | other.zones, dials: self.dials | other.dials }
    }

    pub fn is_only_of_session(self) -> bool {
        self.sources == 1 << Source::Session as u8
    }

    pub fn shares_source(self, other: Self) -> bool {
        self.sources & other.sources != 0
    }

    pub fn shares_zone(self, other: Self) -> bool {
        self.zones & other.zones != 0
    }

    pub fn shares_dial(self, other: Self) -> bool {
        self.dials & other.dials != 0
    }
}

/// What a timestamp says.
#[derive(Clone, Debug)]
pub(super) struct Reading {
    pub meanings: Meanings,
    /// The stretch that it names, in nanoseconds since 1970. A date has none.
    pub moment: Option<Range<i64>>,
}

/// A timestamp in a text.
pub(super) struct Found {
    pub range: Range<usize>,
    pub label: String,
    pub reading: Reading,
}

/// A reading, with what its label says of its form or its zone.
pub(super) struct Labelled<L> {
    pub label: L,
    pub reading: Reading,
}

/// The digits after a second's point.
#[derive(Clone, Copy)]
struct Fraction<'a>(Option<&'a str>);

impl<'a> Fraction<'a> {
    /// Its text, if it is only there to fill the format.
    fn as_zeros(self) -> Option<&'a str> {
        self.0.filter(|_| self.digits().bytes().all(|digit| digit == b'0'))
    }

    fn digits(&self) -> &str {
        self.0.map_or("", |text| &text[1..])
    }

    fn label(self) -> String {
        self.0.map_or(String::new(), |text| format!("{}%{}f", &text[..1], text.len() - 1))
    }

    /// The stretch that it names within its second.
    fn within(self, second: Range<i64>) -> Range<i64> {
        let digits = &self.digits()[..self.digits().len().min(9)];
        let Ok(count) = digits.parse::<i64>() else { return second };
        let unit = 10_i64.pow(9 - digits.len() as u32);
        second.start + count * unit..second.start + (count + 1) * unit
    }
}

/// A day that a period touches, as each of the formats spells it.
struct Day {
    dates: [Finder<'static>; DATE_FORMATS.len()],
    weekdays: [String; WEEKDAY_FORMATS.len()],
}

impl Day {
    /// Spelling a day takes longer than searching a short text for it, so each is spelt once.
    fn of(date: Date) -> Arc<Self> {
        static SPELT: Mutex<BTreeMap<Date, Arc<Day>>> = Mutex::new(BTreeMap::new());
        let spell = |format| date.strftime(format).to_string();
        let dates = || DATE_FORMATS.map(|format| Finder::new(&spell(format)).into_owned());
        let day = || Arc::new(Self { dates: dates(), weekdays: WEEKDAY_FORMATS.map(spell) });
        Arc::clone(SPELT.lock().entry(date).or_insert_with(day))
    }
}

impl Clock {
    pub fn new(periods: Vec<(Source, Period)>) -> Self {
        let first = periods.iter().map(|(_, period)| period.start - SLACK_MS - 1000).min().unwrap_or(0);
        let whole = first..=periods.iter().map(|(_, period)| period.end + 1000).max().unwrap_or(0);
        Self { periods, whole, days: OnceLock::new() }
    }

    /// What the stretch `moment` may be, if it meets a period.
    fn meanings_of(&self, moment: &Range<i64>) -> Option<Meanings> {
        let met = self.periods.iter().filter(|(_, period)| meets(moment, period));
        met.map(|(source, _)| Meanings::of(*source, Meanings::EITHER)).reduce(Meanings::or)
    }

    /// The unit in which `count` is a moment of the periods, counted from 1970.
    #[inline]
    pub fn epoch(&self, count: u64) -> Option<Labelled<&'static str>> {
        self.epoch_with(count, Fraction(None))
    }

    #[inline]
    fn epoch_with(&self, count: u64, fraction: Fraction) -> Option<Labelled<&'static str>> {
        let count = i64::try_from(count).ok()?;
        [("s", 1000 * MS), ("ms", MS), ("µs", 1000), ("ns", 1)].into_iter().find_map(|(label, unit)| {
            let start = count.checked_mul(unit).filter(|start| self.whole.contains(&(start / MS)))?;
            let moment = if label == "s" { fraction.within(start..start + unit) } else { start..start + unit };
            Some(Labelled { label, reading: Reading { meanings: self.meanings_of(&moment)?, moment: Some(moment) } })
        })
    }

    /// Places a stretch of a day within a period. The label names the zone, unless that is UTC.
    fn on_a_day(&self, of_day: Range<i64>) -> Option<Labelled<String>> {
        let zones = self.periods.iter().flat_map(|(_, period)| [(period, period.utc_offset), (period, 0)]);
        zones.into_iter().find_map(|(period, offset)| {
            let length = of_day.end - of_day.start;
            let earliest = (period.start - SLACK_MS) * MS - length;
            let start = earliest + (of_day.start - i64::from(offset) * 1000 * MS - earliest).rem_euclid(DAY_MS * MS);
            let moment = Some(start..start + length).filter(|moment| meets(moment, period))?;
            let label = if offset == 0 { String::new() } else { format!(" {:+}", f64::from(offset) / 3600.0) };
            Some(Labelled { label, reading: Reading { meanings: self.meanings_of(&moment)?, moment: Some(moment) } })
        })
    }

    /// The timestamps in `text`. They may overlap.
    pub fn find(&self, text: &[u8]) -> Vec<Found> {
        let mut found: Vec<_> = TIMES.captures_iter(text).filter_map(|found| self.time_in(&found)).collect();
        let is_digit = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_digit);
        for (day, meanings) in self.days() {
            for (finder, format) in day.dates.iter().zip(DATE_FORMATS) {
                let date = finder.needle();
                let stands_alone = |at: &usize| !is_digit(at.checked_sub(1)) && !is_digit(Some(at + date.len()));
                for start in finder.find_iter(text).filter(stands_alone) {
                    let mut weekdays = day.weekdays.iter().map(String::as_str).zip(WEEKDAY_FORMATS);
                    let (weekday, before) =
                        weekdays.find(|(it, _)| text[..start].ends_with_str(it)).unwrap_or_default();
                    found.push(Found {
                        range: start - weekday.len()..start + date.len(),
                        label: format!("{before}{format}"),
                        reading: Reading { meanings: *meanings, moment: None },
                    });
                }
            }
        }
        found
    }

    fn days(&self) -> &[(Arc<Day>, Meanings)] {
        self.days.get_or_init(|| {
            let mut dates: BTreeMap<Date, Meanings> = BTreeMap::new();
            for (source, period) in &self.periods {
                for (zone, offset) in [(0b01, period.utc_offset), (0b10, 0)] {
                    let ends = [period.start - SLACK_MS, period.end].map(|end| end + i64::from(offset) * 1000);
                    for moment in ends.into_iter().filter_map(|end| Timestamp::from_millisecond(end).ok()) {
                        let meanings = dates.entry(TimeZone::UTC.to_datetime(moment).date()).or_default();
                        *meanings = meanings.or(Meanings::of(*source, zone));
                    }
                }
            }
            dates.into_iter().map(|(date, meanings)| (Day::of(date), meanings)).collect()
        })
    }

    fn time_in(&self, found: &Captures) -> Option<Found> {
        let text = |name| found.name(name).and_then(|group| group.as_bytes().to_str().ok());
        let range = found.name("packed").unwrap_or_else(|| found.get_match()).range();
        let Labelled { label, reading } = if let Some(digits) = text("epoch") {
            self.long_number(digits, Fraction(text("epoch_fraction")))?
        } else if let Some(packed) = text("packed") {
            self.packed_time(packed)?
        } else {
            let hour = text("hour").filter(|hour| hour.len() <= 2)?;
            let half = text("half").unwrap_or_default();
            let shown: i64 = hour.parse().ok()?;
            let hours = match half.trim().to_lowercase().as_str() {
                "" => shown,
                half => shown % 12 + if half == "pm" { 12 } else { 0 },
            };
            let second = time_of_day(hours, text("minute")?, text("second"))?;
            let fraction = Fraction(text("fraction"));
            let exact = self.on_a_day(fraction.within(second.clone())).map(|time| (time, fraction.label()));
            let (Labelled { label: zone, mut reading }, fraction) =
                exact.or_else(|| Some((self.on_a_day(second)?, fraction.as_zeros()?.to_owned())))?;
            reading.meanings.dials = u8::from(shown == hours) | u8::from((1..=12).contains(&shown)) << 1;
            let seconds = if text("second").is_some() { ":%S" } else { "" };
            let half = half.replace("AM", "%p").replace("PM", "%p").replace("am", "%P").replace("pm", "%P");
            let hour = if hour.len() == 1 { "%-H" } else { "%H" };
            Labelled { label: format!("{hour}:%M{seconds}{fraction}{half}{zone}"), reading }
        };
        Some(Found { range, label, reading })
    }

    /// An epoch count, or a date and a time with nothing between their digits.
    fn long_number(&self, digits: &str, fraction: Fraction) -> Option<Labelled<String>> {
        if let Some(Labelled { label, reading }) = digits.parse().ok().and_then(|it| self.epoch_with(it, fraction)) {
            return Some(Labelled { label: format!("epoch {label}{}", fraction.label()), reading });
        }
        let (seconds, rest) = digits.split_at(10);
        let zeros = [rest, fraction.0.unwrap_or_default()].concat();
        if zeros.bytes().all(|byte| matches!(byte, b'0' | b'.'))
            && let Some(Labelled { reading, .. }) = seconds.parse().ok().and_then(|seconds| self.epoch(seconds))
        {
            return Some(Labelled { label: format!("epoch s, then {zeros}"), reading });
        }
        let mut dates = self.days().iter().flat_map(|(day, _)| &day.dates);
        let is_today = dates.any(|date| date.needle() == &digits.as_bytes()[..8]);
        let time = self.packed_time(Some(&digits[8..]).filter(|time| is_today && time.len() == 6)?)?;
        Some(Labelled { label: format!("%Y%m%d{}{}", time.label, fraction.label()), ..time })
    }

    /// `064709` or `06-47-09`.
    fn packed_time(&self, time: &str) -> Option<Labelled<String>> {
        let gap = if time.len() == 6 { "" } else { &time[2..3] };
        let minutes = &time[2 + gap.len()..4 + gap.len()];
        let time = self.on_a_day(time_of_day(time[..2].parse().ok()?, minutes, Some(&time[time.len() - 2..]))?)?;
        Some(Labelled { label: format!("%H{gap}%M{gap}%S{}", time.label), ..time })
    }
}

/// A fraction of a second may have been rounded up.
fn meets(moment: &Range<i64>, period: &Period) -> bool {
    let length = moment.end - moment.start;
    let rounding = if length < 1000 * MS { length } else { 0 };
    moment.start - rounding < (period.end + 1) * MS && moment.end > (period.start - SLACK_MS) * MS
}

/// The minute or the second, in nanoseconds since midnight.
fn time_of_day(hours: i64, minutes: &str, seconds: Option<&str>) -> Option<Range<i64>> {
    let below_sixty = |digits: &str| digits.parse::<i64>().ok().filter(|count| *count < 60);
    let minute = Some(hours).filter(|hours| *hours < 24)? * 60 + below_sixty(minutes)?;
    let start = minute * 60 + seconds.map_or(Some(0), below_sixty)?;
    let length = if seconds.is_some() { 1 } else { 60 };
    Some(start * 1000 * MS..(start + length) * 1000 * MS)
}

/// Whether `bytes` hold a time within `period` that a session just after it could have written too.
pub fn holds_time_of(bytes: &[u8], period: Period) -> bool {
    let clock = Clock::new(vec![(Source::Prepare, period)]);
    let is_second = |found: &Found| found.reading.moment.as_ref().is_some_and(|it| it.end - it.start == 1000 * MS);
    let is_count = |bytes: &[u8; 4]| {
        [u32::from_le_bytes(*bytes), u32::from_be_bytes(*bytes)].iter().any(|it| clock.epoch(u64::from(*it)).is_some())
    };
    clock.find(bytes).iter().any(is_second) || bytes.windows(4).filter_map(|it| it.first_chunk()).any(is_count)
}
