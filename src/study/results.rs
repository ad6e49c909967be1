//! What a study found. It is saved as JSON, which is also what `--format json` prints.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::configurations::Comparison;
use super::metrics::mean;
use super::{Design, export};
use crate::model::{Context, Problem, Result};
use crate::workspace::{STATE_FOLDER, Workspace, read_text, save};

const FILE: &str = "results.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub study: String,
    pub is_complete: bool,
    pub subsets: Vec<SubsetRow>,
    pub orders: Vec<OrderRow>,
    pub matrix: Vec<Fault>,
    /// A study of configurations has this in place of the rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub configurations: Option<Comparison>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub suite: String,
    /// `None` for the suite as it is written.
    pub granularity: Option<usize>,
    pub pair: String,
}

/// Its figures are means over the seeds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubsetRow {
    #[serde(flatten)]
    pub setting: Setting,
    pub technique: String,
    pub tests: usize,
    /// Of the tests, from 0 to 1.
    pub share: f64,
    pub seconds: f64,
    pub seconds_for_all: f64,
    pub faults_found: f64,
    /// Those that the whole suite finds.
    pub faults: f64,
    pub edited_functions: f64,
    /// The tests that could not be compared.
    pub errors: f64,
    /// A change for which `safe` selects every test.
    pub unexplained: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OrderRow {
    #[serde(flatten)]
    pub setting: Setting,
    pub technique: String,
    /// `None` where there is no fault.
    pub apfd: Option<f64>,
}

/// One column of the fault matrix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    #[serde(flatten)]
    pub setting: Setting,
    pub name: String,
    pub tests: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Metric {
    Share,
    Seconds,
    Apfd,
}

impl Metric {
    pub const ALL: [Self; 3] = [Self::Share, Self::Seconds, Self::Apfd];

    pub fn title(self) -> &'static str {
        match self {
            Self::Share => "Tests selected",
            Self::Seconds => "Time on the new version",
            Self::Apfd => "APFD",
        }
    }

    pub fn shown(self, value: f64) -> String {
        match self {
            Self::Share => format!("{:.0}%", value * 100.0),
            Self::Seconds => format!("{value:.2} s"),
            Self::Apfd => format!("{value:.2}"),
        }
    }
}

/// One metric of one suite, as means over the pairs.
pub(super) struct Chart<'a> {
    pub metric: Metric,
    pub granularities: Vec<Option<usize>>,
    /// Each technique, with a value for each granularity.
    pub series: Vec<(&'a str, Vec<Option<f64>>)>,
}

impl Chart<'_> {
    pub fn top(&self) -> f64 {
        let values = self.series.iter().flat_map(|(_, values)| values).flatten();
        if self.metric == Metric::Seconds { values.fold(0.01, |top, value| value.max(top)) } else { 1.0 }
    }
}

pub(super) fn granularity_label(granularity: Option<usize>) -> String {
    granularity.map_or_else(|| "own".to_owned(), |size| size.to_string())
}

impl Results {
    /// Where the files of a study's results are, in the workspace.
    pub fn folder(study: &str) -> PathBuf {
        Path::new(STATE_FOLDER).join(super::FOLDER).join(study)
    }

    /// What the study found when it last ran.
    pub fn saved(workspace: &Workspace, study: &str) -> Result<Self> {
        let study = Design::known_name(workspace, study)?;
        let file = Self::folder(&study).join(FILE);
        if !workspace.root.join(&file).exists() {
            let hint = format!("`gristmill study {study}` runs it");
            return Err(Problem::new(format!("the study `{study}` has no results")).hint(hint).into());
        }
        serde_json::from_str(&read_text(&workspace.root, &file)?).cannot("read", &file)
    }

    pub(super) fn save(&self, workspace: &Workspace) -> Result<()> {
        self.files()?
            .iter()
            .try_for_each(|(name, text)| save(&workspace.root, &Self::folder(&self.study).join(name), text))
    }

    pub fn csv(&self) -> Result<String> {
        self.configurations.as_ref().map_or_else(|| export::table(self), Comparison::csv)
    }

    /// The results as files, each with its name.
    pub fn files(&self) -> Result<Vec<(&'static str, String)>> {
        let json = serde_json::to_string(self).context("cannot encode the results")?;
        let mut files = vec![(FILE, json), ("results.csv", self.csv()?)];
        match &self.configurations {
            Some(comparison) => files.push(("plot.svg", comparison.svg()?)),
            None => files.extend([
                ("matrix.csv", export::matrix(self)?),
                ("plot.svg", export::plot(self).context("cannot draw the plot")?),
            ]),
        }
        Ok(files)
    }

    /// The rows of the fault matrix.
    pub fn exposed_by_test(&self) -> HashMap<String, FixedBitSet> {
        let mut exposed = HashMap::<_, FixedBitSet>::new();
        for (index, fault) in self.matrix.iter().enumerate() {
            fault.tests.iter().for_each(|test| exposed.entry(test.clone()).or_default().grow_and_insert(index));
        }
        exposed
    }

    pub(super) fn suites(&self) -> Vec<&str> {
        self.subsets.iter().map(|row| row.setting.suite.as_str()).unique().collect()
    }

    /// `pair` narrows it to one.
    pub(super) fn chart(&self, suite: &str, pair: Option<&str>, metric: Metric) -> Chart<'_> {
        let mut points: Vec<(&Setting, &str, Option<f64>)> = match metric {
            Metric::Share => self.subsets.iter().map(|row| (&row.setting, &*row.technique, Some(row.share))).collect(),
            Metric::Seconds => self.subsets.iter().map(|it| (&it.setting, &*it.technique, Some(it.seconds))).collect(),
            Metric::Apfd => self.orders.iter().map(|row| (&row.setting, &*row.technique, row.apfd)).collect(),
        };
        points.retain(|(it, _, value)| it.suite == suite && pair.is_none_or(|pair| pair == it.pair) && value.is_some());
        let granularities = points.iter().map(|(setting, ..)| setting.granularity).unique().collect_vec();
        let values = |technique: &str| {
            let at = |size| {
                mean(points.iter().filter(|it| (it.0.granularity, it.1) == (size, technique)).filter_map(|it| it.2))
            };
            granularities.iter().copied().map(at).collect()
        };
        let series = points.iter().map(|it| it.1).unique().map(|it| (it, values(it))).collect();
        Chart { metric, granularities, series }
    }
}
