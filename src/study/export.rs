//! A study's results as CSV and as SVG.

use plotters::coord::Shift;
use plotters::prelude::*;

use super::Results;
use super::results::{Chart, Metric, granularity_label};
use crate::model::text::visible;
use crate::model::{Context, Result};

const PANEL: (u32, u32) = (400, 330);
const LEGEND_ROW: u32 = 16;
/// They stay apart for readers who confuse red and green.
const COLOURS: [RGBColor; 8] = [
    RGBColor(90, 90, 90),
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(213, 94, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(120, 70, 20),
];

/// Text that no spreadsheet takes for a formula.
pub(super) fn cell(text: &str) -> String {
    let text = visible(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

pub(super) fn csv(rows: impl IntoIterator<Item = Vec<String>>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.write_record(row)).context("cannot write CSV")?;
    Ok(String::from_utf8_lossy(&writer.into_inner().context("cannot write CSV")?).into_owned())
}

/// A row for each setting and technique.
pub(super) fn table(results: &Results) -> Result<String> {
    let header =
        "suite,granularity,pair,technique,tests,share_selected,seconds,seconds_for_all,faults_found,faults,apfd";
    let row = |setting: &super::Setting, technique: &str, figures: [Option<f64>; 7]| {
        let names =
            [cell(&setting.suite), granularity_label(setting.granularity), cell(&setting.pair), cell(technique)];
        let number = |figure: f64| ((figure * 1e4).round() / 1e4).to_string();
        names.into_iter().chain(figures.map(|figure| figure.map(number).unwrap_or_default())).collect()
    };
    let subsets = results.subsets.iter().map(|it| {
        let figures = [
            Some(it.tests as f64),
            Some(it.share),
            Some(it.seconds),
            Some(it.seconds_for_all),
            Some(it.faults_found),
            Some(it.faults),
            None,
        ];
        row(&it.setting, &it.technique, figures)
    });
    let orders =
        results.orders.iter().map(|it| row(&it.setting, &it.technique, [None, None, None, None, None, None, it.apfd]));
    csv([header.split(',').map(str::to_owned).collect()].into_iter().chain(subsets).chain(orders))
}

/// A column for each fault, and a row for each test that exposes any.
pub(super) fn matrix(results: &Results) -> Result<String> {
    let faults = results.matrix.iter().map(|fault| cell(&format!("{}: {}", fault.setting.pair, fault.name)));
    let mut tests: Vec<_> = results.exposed_by_test().into_iter().collect();
    tests.sort_by(|one, other| one.0.cmp(&other.0));
    let rows = tests.iter().map(|(test, exposed)| {
        let marks = (0..results.matrix.len()).map(|fault| u8::from(exposed.contains(fault)).to_string());
        [cell(test)].into_iter().chain(marks).collect()
    });
    csv([["test".to_owned()].into_iter().chain(faults).collect()].into_iter().chain(rows))
}

type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// A row of charts for each suite.
pub(super) fn plot(results: &Results) -> Result<String, DrawingAreaErrorKind<std::io::Error>> {
    let suites = results.suites();
    let charts: Vec<_> =
        suites.iter().flat_map(|it| Metric::ALL.map(|metric| (it, results.chart(it, None, metric)))).collect();
    let legend_rows = charts.iter().map(|(_, chart)| chart.series.len().div_ceil(2)).max().unwrap_or(0) as u32;
    let (rows, mut svg) = (suites.len().max(1), String::new());
    let size = (PANEL.0 * Metric::ALL.len() as u32, (PANEL.1 + LEGEND_ROW * (legend_rows + 1)) * rows as u32);
    let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    root.fill(&WHITE)?;
    let panels = root.split_evenly((rows, Metric::ALL.len()));
    for (panel, (suite, chart)) in panels.into_iter().zip(&charts).filter(|(_, (_, chart))| !chart.series.is_empty()) {
        draw(&panel, &format!("{}: {}", chart.metric.title(), visible(suite)), chart)?;
    }
    root.present()?;
    drop(root);
    Ok(svg)
}

fn draw(panel: &DrawingArea<SVGBackend, Shift>, title: &str, chart: &Chart) -> Drawn {
    let (above, legend) = panel.split_vertically(PANEL.1);
    let count = chart.granularities.len();
    let mut plot = ChartBuilder::on(&above)
        .caption(title, ("sans-serif", 18))
        .margin(12)
        .x_label_area_size(40)
        .y_label_area_size(52)
        .build_cartesian_2d(-0.3..count as f64 - 0.7, 0.0..chart.top() * 1.05)?;
    let size_at =
        |x: &f64| chart.granularities.get(x.round() as usize).filter(|_| (x - x.round()).abs() < 1e-6).copied();
    plot.configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .x_labels(count)
        .y_labels(6)
        .label_style(("sans-serif", 14))
        .x_desc("grains in a test")
        .x_label_formatter(&|x| size_at(x).map(granularity_label).unwrap_or_default())
        .y_label_formatter(&|y| chart.metric.shown(*y))
        .draw()?;
    for (index, (technique, values)) in chart.series.iter().enumerate() {
        let colour = COLOURS[index % COLOURS.len()];
        let style = if index < COLOURS.len() { colour.filled() } else { colour.into() };
        let points = values.iter().enumerate().filter_map(|(x, y)| Some((x as f64, (*y)?)));
        plot.draw_series(LineSeries::new(points, style.stroke_width(2)).point_size(4))?;
        let (x, y) = (70 + 160 * (index % 2) as i32, 6 + LEGEND_ROW as i32 * (index / 2) as i32);
        legend.draw(&Circle::new((x, y), 4, style))?;
        legend.draw(&Text::new(*technique, (x + 10, y - 5), ("sans-serif", 14)))?;
    }
    Ok(())
}
