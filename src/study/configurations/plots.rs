//! A study of configurations as tables and box plots: in text, and in SVG.

use plotters::prelude::*;
use statrs::statistics::{Data, OrderStatistics};

use super::{Comparison, PairFigures, SampleFigures};
use crate::model::text::{counted, visible};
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
struct Plot {
    title: &'static str,
    top: f64,
    /// By sample: the least, the three quartiles and the most.
    boxes: Vec<(&'static str, [f64; 5])>,
}

impl PairFigures {
    fn title(&self) -> String {
        visible(format!("{} → {}", self.old, self.new))
    }

    fn plots(&self) -> impl Iterator<Item = Plot> {
        METRICS.into_iter().map(|(title, values)| {
            let five = |sample: &SampleFigures| {
                let mut data = Data::new(values(sample).to_vec());
                (sample.sample, [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| data.quantile(share)))
            };
            let top = if title.contains('%') { 100.0 } else { self.samples[1].configurations as f64 };
            Plot { title, top, boxes: self.samples.iter().filter(|it| !values(it).is_empty()).map(five).collect() }
        })
    }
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
    /// Rows of harmless text that fit in `columns`.
    pub fn sheet(&self, columns: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        for pair in &self.pairs {
            rows.push(Row::Heading(format!(
                "{}: {}, in run {}",
                pair.title(),
                counted(pair.faults, "fault"),
                pair.run
            )));
            rows.extend(
                (pair.errors > 0).then(|| Row::Quiet(format!("tests that could not be compared: {}", pair.errors))),
            );
            rows.extend(pair.samples.iter().map(|SampleFigures { sample, configurations, faults_found, .. }| {
                Row::Text(format!("{sample:>9}  found {faults_found} in {}", counted(*configurations, "configuration")))
            }));
            for Plot { title, top, boxes } in pair.plots().filter(|plot| pair.faults > 0 && !plot.boxes.is_empty()) {
                rows.push(Row::Quiet(format!("{title}, from 0 to {top}: least, median and most")));
                rows.extend(boxes.into_iter().map(|(sample, five)| Row::Bar {
                    label: format!("{sample:>9}  "),
                    bar: drawn(five, top, columns.saturating_sub(31).clamp(10, 50)),
                    value: format!(" {:5.1} {:5.1} {:5.1}", five[0], five[2], five[4]),
                }));
            }
            if pair.faults > 0 {
                let [fc, ncf] =
                    [pair.p_fc, pair.p_ncf].map(|it| it.map_or("all equal".to_owned(), |it| format!("p = {it:.4}")));
                rows.push(Row::Text(format!("Wilcoxon rank-sum, array against random: FC {fc}, NCF {ncf}")));
                let head: String = pair.budgets.iter().map(|budget| format!("{budget:>7}")).collect();
                rows.push(Row::Quiet(format!("{:>20}{head}", "NAPFD at a budget of")));
                rows.extend(pair.orders.iter().map(|order| {
                    let cells: String = order.napfd.iter().map(|value| format!("{value:7.2}")).collect();
                    Row::Text(format!("{:>20}{cells}", order.technique))
                }));
            }
            rows.push(Row::Text(String::new()));
        }
        rows.pop();
        rows
    }

    /// A row of box plots for each pair.
    pub fn svg(&self) -> Result<String> {
        let mut svg = String::new();
        self.draw(&mut svg).context("cannot draw the plots").map(|()| svg)
    }

    fn draw(&self, svg: &mut String) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
        let root = SVGBackend::with_string(svg, (300 * METRICS.len() as u32, 260 * self.pairs.len() as u32))
            .into_drawing_area();
        root.fill(&WHITE)?;
        let plots = self.pairs.iter().flat_map(|pair| pair.plots().map(move |plot| (pair, plot)));
        let panels = root.split_evenly((self.pairs.len(), METRICS.len()));
        for (panel, (pair, Plot { title, top, boxes })) in
            panels.iter().zip(plots).filter(|(_, it)| !it.1.boxes.is_empty())
        {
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
