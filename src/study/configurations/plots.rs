//! A study of configurations as box plots: in text, and in SVG.

use itertools::Itertools;
use plotters::prelude::*;
use statrs::statistics::{Data, OrderStatistics};

use super::{Comparison, PairFigures, SampleFigures};
use crate::model::text::visible;
use crate::model::{Context, Result};
use crate::study::Row;

type Metric = (&'static str, fn(&SampleFigures) -> &[f64]);

const METRICS: [Metric; 5] = [
    ("BC, % of blocks", |it| &it.bc),
    ("FC, % of faults", |it| &it.fc),
    ("CAF, % of faults", |it| &it.caf),
    ("CAT, % of tests", |it| &it.cat),
    ("NCF, configurations", |it| &it.ncf),
];

/// The boxes of one metric on one pair.
struct Plot<'a> {
    title: &'static str,
    top: f64,
    /// By sample: the least, the three quartiles and the most.
    boxes: Vec<(&'a str, [f64; 5])>,
}

impl PairFigures {
    pub(super) fn title(&self) -> String {
        visible(format!("{} → {}", self.old, self.new))
    }

    fn plots(&self) -> impl Iterator<Item = Plot<'_>> {
        METRICS.into_iter().map(|(title, values)| {
            let top = if title.contains('%') { 100.0 } else { self.samples[1].configurations as f64 };
            let samples = self.samples.iter().filter(|it| !values(it).is_empty());
            Plot { title, top, boxes: samples.map(|it| (it.sample.as_str(), five(values(it)))).collect() }
        })
    }

    /// Rows of harmless text that fit in `columns`.
    pub(super) fn boxes(&self, columns: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        for Plot { title, top, boxes } in self.plots().filter(|plot| !plot.boxes.is_empty()) {
            rows.extend(rows.is_empty().then(|| Row::Heading(format!("{}: least, median and most", self.title()))));
            rows.push(Row::Quiet(format!("{title}, from 0 to {top}")));
            rows.extend(boxes.into_iter().map(|(sample, five)| Row::Bar {
                series: self.samples.iter().position(|it| it.sample == sample).unwrap_or(0),
                label: format!("{:>9}  ", visible(sample)),
                bar: drawn(five, top, columns.saturating_sub(31).clamp(10, 50)),
                value: format!(" {:5.1} {:5.1} {:5.1}", five[0], five[2], five[4]),
            }));
        }
        rows
    }
}

fn five(values: &[f64]) -> [f64; 5] {
    let mut data = Data::new(values.to_vec());
    [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| data.quantile(share))
}

/// `├──▓▓┃▓▓▓──┤`.
fn drawn(five: [f64; 5], top: f64, room: usize) -> String {
    let [least, lower, median, upper, most] = five.map(|value| (value / top * (room - 1) as f64).round() as usize);
    let glyph = |column| match column {
        _ if column == median => '┃',
        _ if (lower..=upper).contains(&column) => '▒',
        _ if column == least => '├',
        _ if column == most => '┤',
        _ if (least..most).contains(&column) => '─',
        _ => ' ',
    };
    (0..room).map(glyph).collect()
}

impl Comparison {
    /// A row of box plots for each pair.
    pub fn svg(&self) -> Result<String> {
        let mut svg = String::new();
        self.draw(&mut svg).context("cannot draw the plots").map(|()| svg)
    }

    fn draw(&self, svg: &mut String) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
        // With no instrumented build, no pair has a plot of blocks.
        let rows = self.pairs.iter().map(|pair| pair.plots().collect_vec()).collect_vec();
        let columns =
            (0..METRICS.len()).filter(|it| rows.iter().any(|plots| !plots[*it].boxes.is_empty())).collect_vec();
        let width = columns.len().max(1);
        let root = SVGBackend::with_string(svg, (300 * width as u32, 260 * rows.len() as u32)).into_drawing_area();
        root.fill(&WHITE)?;
        let plots = self.pairs.iter().zip(&rows).cartesian_product(&columns).map(|((pair, row), it)| (pair, &row[*it]));
        for (panel, (pair, Plot { title, top, boxes })) in root.split_evenly((rows.len(), width)).iter().zip(plots) {
            if boxes.is_empty() {
                panel.titled(&format!("{}: nothing to plot", pair.title()), ("sans-serif", 16))?;
                continue;
            }
            let mut chart = ChartBuilder::on(panel)
                .caption(format!("{}: {title}", pair.title()), ("sans-serif", 16))
                .margin(10)
                .x_label_area_size(24)
                .y_label_area_size(40)
                .build_cartesian_2d(-0.5..boxes.len() as f64 - 0.5, 0.0..top * 1.05)?;
            let name = |x: &f64| boxes.get(*x as usize).filter(|_| x.fract() == 0.0).map_or("", |it| it.0).to_owned();
            chart
                .configure_mesh()
                .disable_x_mesh()
                .max_light_lines(0)
                .x_labels(boxes.len())
                .x_label_formatter(&name)
                .y_label_formatter(&|y| y.to_string())
                .draw()?;
            for (index, (_, [least, lower, median, upper, most])) in boxes.iter().enumerate() {
                let x = index as f64;
                chart
                    .draw_series([Rectangle::new([(x - 0.25, *lower), (x + 0.25, *upper)], BLUE.mix(0.25).filled())])?;
                let across =
                    [(least, 0.1), (median, 0.25), (most, 0.1)].map(|(y, reach)| [(x - reach, *y), (x + reach, *y)]);
                let lines = across.into_iter().chain([[(x, *least), (x, *lower)], [(x, *upper), (x, *most)]]);
                chart.draw_series(lines.map(|ends| PathElement::new(ends, BLUE.stroke_width(2))))?;
            }
        }
        root.present()
    }
}
