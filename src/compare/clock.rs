//! Finding the timestamps that fall within a session's running time. A label spells the format, which still counts.

use std::collections::{BTreeMap, BTreeSet};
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
    periods: Vec<Period>,
    /// Around all the periods. Nearly every number that is asked about lies outside.
    whole: RangeInclusive<i64>,
    days: OnceLock<Vec<Arc<Day>>>,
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
    pub fn new(periods: Vec<Period>) -> Self {
        let first = periods.iter().map(|period| period.start - SLACK_MS - 1000).min().unwrap_or(0);
        let whole = first..=periods.iter().map(|period| period.end).max().unwrap_or(0);
        Self { periods, whole, days: OnceLock::new() }
    }

    /// Whether the stretch of `length` milliseconds from `start`, a second at most, meets a period.
    #[inline]
    fn meets(&self, start: i64, length: i64) -> bool {
        self.whole.contains(&start)
            && self
                .periods
                .iter()
                .any(|period| start <= period.end && start.saturating_add(length) > period.start - SLACK_MS)
    }

    /// The unit in which `count` is a moment of the periods, counted from 1970.
    #[inline]
    pub fn epoch_unit(&self, count: u64) -> Option<&'static str> {
        let count = i64::try_from(count).ok()?;
        let units = [
            ("s", count.saturating_mul(1000), 1000),
            ("ms", count, 1),
            ("µs", count / 1000, 1),
            ("ns", count / 1_000_000, 1),
        ];
        units.into_iter().find(|(_, start, length)| self.meets(*start, *length)).map(|(unit, ..)| unit)
    }

    /// The zone in which the stretch of `length` from `time_of_day` meets a period, in seconds east of UTC.
    fn zone_of(&self, time_of_day: i64, length: i64) -> Option<i32> {
        let zones = self.periods.iter().flat_map(|period| [(period, period.utc_offset), (period, 0)]);
        zones.into_iter().find_map(|(period, offset)| {
            let since_start = (time_of_day - i64::from(offset) * 1000 - (period.start - SLACK_MS)).rem_euclid(DAY_MS);
            (since_start <= period.end - period.start + SLACK_MS || since_start + length > DAY_MS).then_some(offset)
        })
    }

    /// The timestamps in `text`, with their labels. They may overlap.
    pub fn spans(&self, text: &[u8]) -> Vec<(Range<usize>, String)> {
        let mut spans: Vec<_> = TIMES.captures_iter(text).filter_map(|found| self.time_span(&found)).collect();
        let is_digit = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_digit);
        for day in self.days() {
            for (finder, format) in day.dates.iter().zip(DATE_FORMATS) {
                let date = finder.needle();
                let stands_alone = |at: &usize| !is_digit(at.checked_sub(1)) && !is_digit(Some(at + date.len()));
                for start in finder.find_iter(text).filter(stands_alone) {
                    let mut weekdays = day.weekdays.iter().map(String::as_str).zip(WEEKDAY_FORMATS);
                    let (weekday, before) =
                        weekdays.find(|(it, _)| text[..start].ends_with_str(it)).unwrap_or_default();
                    spans.push((start - weekday.len()..start + date.len(), format!("{before}{format}")));
                }
            }
        }
        spans
    }

    fn days(&self) -> &[Arc<Day>] {
        self.days.get_or_init(|| {
            let moments = self.periods.iter().flat_map(|period| {
                let ends = [period.start - SLACK_MS, period.end].into_iter();
                ends.flat_map(|moment| [moment, moment + i64::from(period.utc_offset) * 1000])
            });
            let moments = moments.filter_map(|moment| Timestamp::from_millisecond(moment).ok());
            let dates: BTreeSet<Date> = moments.map(|moment| TimeZone::UTC.to_datetime(moment).date()).collect();
            dates.into_iter().map(Day::of).collect()
        })
    }

    fn time_span(&self, found: &Captures) -> Option<(Range<usize>, String)> {
        let text = |name| found.name(name).and_then(|group| group.as_bytes().to_str().ok());
        let (range, label) = match (text("epoch"), found.name("packed")) {
            (Some(digits), _) => (found.get_match().range(), self.long_number(digits, text("epoch_fraction"))?),
            (_, Some(packed)) => (packed.range(), self.packed_time(packed.as_bytes().to_str().ok()?)?),
            _ => {
                let (hour, half) = (text("hour").filter(|hour| hour.len() <= 2)?, text("half").unwrap_or_default());
                let hours = match (hour.parse::<i64>().ok()?, half.trim().to_lowercase().as_str()) {
                    (hours, "") => hours,
                    (hours, half) => hours % 12 + if half == "pm" { 12 } else { 0 },
                };
                let zone = self.time_of_day(hours, text("minute")?, text("second"))?;
                let seconds = if text("second").is_some() { ":%S" } else { "" };
                let fraction = text("fraction").map_or(String::new(), |it| format!("{}%{}f", &it[..1], it.len() - 1));
                let half = half.replace("AM", "%p").replace("PM", "%p").replace("am", "%P").replace("pm", "%P");
                let hour = if hour.len() == 1 { "%-H" } else { "%H" };
                (found.get_match().range(), format!("{hour}:%M{seconds}{fraction}{half}{zone}"))
            }
        };
        Some((range, label))
    }

    /// An epoch count, or a date and a time with nothing between their digits.
    fn long_number(&self, digits: &str, fraction: Option<&str>) -> Option<String> {
        let fraction = if fraction.is_some() { ".f" } else { "" };
        if let Some(unit) = digits.parse().ok().and_then(|count| self.epoch_unit(count)) {
            return Some(format!("epoch {unit}{fraction}"));
        }
        let is_today =
            self.days().iter().flat_map(|day| &day.dates).any(|date| date.needle() == &digits.as_bytes()[..8]);
        Some(format!(
            "%Y%m%d{}{fraction}",
            self.packed_time(Some(&digits[8..]).filter(|time| is_today && time.len() == 6)?)?
        ))
    }

    /// `064709` or `06-47-09`.
    fn packed_time(&self, time: &str) -> Option<String> {
        let (gap, end) = (if time.len() == 6 { "" } else { &time[2..3] }, time.len());
        let zone =
            self.time_of_day(time[..2].parse().ok()?, &time[2 + gap.len()..4 + gap.len()], Some(&time[end - 2..]))?;
        Some(format!("%H{gap}%M{gap}%S{zone}"))
    }

    /// The label's note on the zone, if this time of day falls within a period.
    fn time_of_day(&self, hours: i64, minutes: &str, seconds: Option<&str>) -> Option<String> {
        let below_sixty = |digits: &str| digits.parse::<i64>().ok().filter(|count| *count < 60);
        let start = (Some(hours).filter(|hours| *hours < 24)? * 60 + below_sixty(minutes)?) * 60
            + seconds.map_or(Some(0), below_sixty)?;
        Some(match self.zone_of(start * 1000, if seconds.is_some() { 1000 } else { 60_000 })? {
            0 => String::new(),
            offset => format!(" {:+}", f64::from(offset) / 3600.0),
        })
    }
}
