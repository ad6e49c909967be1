//! A study of configurations as tables: in text, and in CSV.

use super::{Comparison, PairFigures, SampleFigures};
use crate::model::Result;
use crate::model::text::{counted, visible};
use crate::study::export::{cell, csv};
use crate::study::{Part, Row};

impl PairFigures {
    fn table(&self) -> Vec<Row> {
        let mut rows =
            vec![Row::Heading(format!("{}: {}, in run {}", self.title(), counted(self.faults, "fault"), self.run))];
        rows.extend(
            (self.errors > 0).then(|| Row::Quiet(format!("tests that could not be compared: {}", self.errors))),
        );
        rows.extend(self.samples.iter().map(|SampleFigures { sample, configurations, faults_found, .. }| {
            let configurations = counted(*configurations, "configuration");
            Row::Text(format!("{:>9}  found {faults_found} in {configurations}", visible(sample)))
        }));
        if self.faults > 0 {
            let [fc, ncf] =
                [self.p_fc, self.p_ncf].map(|it| it.map_or("nothing to test".to_owned(), |it| format!("p = {it:.4}")));
            rows.push(Row::Quiet("Wilcoxon rank-sum, array against random".to_owned()));
            rows.push(Row::Text(format!("{:>9}  {fc}", "FC")));
            rows.push(Row::Text(format!("{:>9}  {ncf}", "NCF")));
            let head: String = self.budgets.iter().map(|budget| format!("{budget:>7}")).collect();
            rows.push(Row::Quiet(format!("{:>20}{head}", "NAPFD at a budget of")));
            rows.extend(self.orders.iter().map(|order| {
                let cells: String = order.napfd.iter().map(|value| format!("{value:7.2}")).collect();
                Row::Text(format!("{:>20}{cells}", visible(&order.technique)))
            }));
        }
        rows
    }
}

impl Comparison {
    /// Rows of harmless text for each pair. The box plots fit in `columns`.
    pub fn sheet(&self, part: Part, columns: usize) -> Vec<Vec<Row>> {
        self.pairs.iter().map(|pair| if part == Part::Tables { pair.table() } else { pair.boxes(columns) }).collect()
    }

    /// A row for each pair, technique and budget.
    pub fn csv(&self) -> Result<String> {
        let mut rows = vec![["pair", "faults", "technique", "budget", "napfd"].map(str::to_owned).to_vec()];
        for (pair, order) in self.pairs.iter().flat_map(|pair| pair.orders.iter().map(move |order| (pair, order))) {
            let names = [cell(&pair.title()), pair.faults.to_string(), cell(&order.technique)];
            let figures = pair.budgets.iter().zip(&order.napfd);
            rows.extend(
                figures.map(|(budget, napfd)| [&names[..], &[budget.to_string(), format!("{napfd:.2}")]].concat()),
            );
        }
        csv(rows)
    }
}
