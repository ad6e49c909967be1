//! A study's results as tables and bar charts, in rows of harmless text for the terminal and for the workbench.

use itertools::Itertools;

use super::results::{Chart, Metric, granularity_label};
use super::{Results, SubsetRow};
use crate::model::text::{one_line, visible};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Row {
    Heading(String),
    /// The head of a table, or a remark.
    Quiet(String),
    Text(String),
    Bar {
        /// Bars with the same number are of the same technique.
        series: usize,
        label: String,
        bar: String,
        value: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Tables,
    Charts,
}

/// Charts are drawn to fit in `columns`.
pub fn sheet(results: &Results, part: Part, columns: usize) -> Vec<Row> {
    let mut parts = results.configurations.as_ref().map(|it| it.sheet(part, columns)).unwrap_or_default();
    for suite in results.suites() {
        let of_suite = || results.subsets.iter().filter(|row| row.setting.suite == suite);
        let pairs = of_suite().map(|row| &row.setting.pair).unique().collect_vec();
        for pair in pairs.iter().filter(|_| part == Part::Tables) {
            let rows: Vec<_> = of_suite().filter(|row| row.setting.pair == **pair).collect();
            parts.push(subsets(format!("{} · {}", visible(suite), visible(pair)), &rows));
            parts.push(orders(&results.chart(suite, Some(pair), Metric::Apfd)));
        }
        let over = if pairs.len() > 1 { ", mean of the pairs" } else { "" };
        for metric in Metric::ALL.into_iter().filter(|_| part == Part::Charts) {
            let title = format!("{} · {}{over}", visible(suite), metric.title());
            parts.push(bars(title, &results.chart(suite, None, metric), columns));
        }
    }
    parts.retain(|part| !part.is_empty());
    parts.join(&Row::Text(String::new()))
}

fn subsets(title: String, rows: &[&SubsetRow]) -> Vec<Row> {
    let line = |[size, tests, technique, share, time, faults]: [&str; 6]| {
        format!("{size:>6} {tests:>6}  {technique:10} {share:>8} {time:>9} {faults:>12}")
    };
    let count = |value: f64| ((value * 10.0).round() / 10.0).to_string();
    let mut part = vec![
        Row::Heading(title),
        Row::Quiet(line(["grains", "tests", "technique", "selected", "time", "faults found"])),
    ];
    for same_size in rows.chunk_by(|one, next| one.setting == next.setting) {
        let mut lead = [granularity_label(same_size[0].setting.granularity), same_size[0].tests.to_string()];
        for row in same_size {
            let [size, tests] = std::mem::take(&mut lead);
            let (share, time) = (Metric::Share.shown(row.share), Metric::Seconds.shown(row.seconds));
            let faults = format!("{} of {}", count(row.faults_found), count(row.faults));
            part.push(Row::Text(line([&size, &tests, &visible(&row.technique), &share, &time, &faults])));
        }
    }
    let unexplained = rows.iter().filter(|row| row.technique == "safe").find_map(|row| row.unexplained.as_ref());
    part.extend(unexplained.map(|why| Row::Quiet(format!("safe runs all where {}", one_line(why)))));
    let errors = rows.iter().map(|row| row.errors).fold(0.0, f64::max);
    part.extend(
        (errors > 0.0).then(|| Row::Quiet(format!("tests that could not be compared: up to {}", count(errors)))),
    );
    part
}

fn orders(chart: &Chart) -> Vec<Row> {
    let line =
        |name: &str, cells: Vec<String>| cells.iter().fold(format!("{name:>25}"), |line, it| format!("{line} {it:>6}"));
    let head = line("APFD at granularity", chart.granularities.iter().copied().map(granularity_label).collect());
    let rows = chart.series.iter().map(|(technique, values)| {
        let cells = values.iter().map(|value| value.map_or("-".to_owned(), |value| chart.metric.shown(value)));
        Row::Text(line(&visible(technique), cells.collect()))
    });
    if chart.series.is_empty() { Vec::new() } else { [Row::Quiet(head)].into_iter().chain(rows).collect() }
}

fn bars(title: String, chart: &Chart, columns: usize) -> Vec<Row> {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let name_width = chart.series.iter().map(|(technique, _)| technique.len()).max().unwrap_or(0);
    let room = columns.saturating_sub(name_width + 18).clamp(4, 60);
    let mut part = Vec::new();
    for (index, size) in chart.granularities.iter().enumerate() {
        let mut size = granularity_label(*size);
        for (series, (technique, values)) in chart.series.iter().enumerate() {
            let Some(value) = values[index] else { continue };
            let eighths = ((value / chart.top()).clamp(0.0, 1.0) * (room * 8) as f64).round() as usize;
            part.push(Row::Bar {
                series,
                label: format!("{:>6}  {:name_width$} ", std::mem::take(&mut size), visible(technique)),
                bar: format!("{}{}", "█".repeat(eighths / 8), EIGHTHS[eighths % 8]),
                value: format!(" {}", chart.metric.shown(value)),
            });
        }
    }
    part.splice(0..0, (!part.is_empty()).then_some(Row::Heading(title)));
    part
}
