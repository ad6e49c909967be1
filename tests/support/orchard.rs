//! A small workspace for tests of the workbench, with a folder for settings beside it.

#![allow(dead_code, reason = "each test binary uses its own part")]

use std::fs;
use std::path::PathBuf;

const CONFIG: &str = r#"[[version]]
name = "old"
path = "."

[[version]]
name = "new"
path = "."

[client]
command = "sh"
prompt = '\$ $'

[[user]]
name = "keeper"
password = "apple"

[[user]]
name = "picker"
password = "pear"
"#;

const FILES: [(&str, &str); 11] = [
    ("universe/grains/look.gr", "look\n"),
    ("universe/grains/market/prices.gr", "#@ tags: money\nprices\n"),
    ("universe/grains/market/sell.gr", "#@ tags: money question\nsell\napples\n12\n"),
    ("universe/grains/trees/pick.gr", "pick 3\n"),
    ("universe/grains/trees/plant.gr", "#@ tags: question\nplant\nquince\n"),
    ("universe/grains/trees/prune.gr", "#@ timeout: 30s\nprune all\n"),
    ("universe/grains/trees/water.gr", "water\n"),
    ("universe/harvest.ts", "# From seed to sale.\ntrees/plant.gr\ntrees/pick.gr picker # ripe\nmarket/sell.gr\n"),
    ("universe/winter.ts", "trees/prune.gr\nlook.gr\n"),
    ("suites/smoke.suite", "look.gr\nmarket/sell.gr\nharvest.ts\n"),
    ("suites/trees.suite", "# All that grows.\ntrees/*\n"),
];

pub struct Orchard(tempfile::TempDir);

impl Orchard {
    pub fn bare() -> Self {
        let orchard = Self(tempfile::tempdir().unwrap());
        orchard.write("gristmill.toml", CONFIG);
        orchard
    }

    pub fn planted() -> Self {
        let orchard = Self::bare();
        for (file, text) in FILES {
            orchard.write(file, text);
        }
        orchard
    }

    pub fn root(&self) -> PathBuf {
        self.0.path().join("orchard")
    }

    /// What `XDG_CONFIG_HOME` should be. From the workspace it is `../config`.
    pub fn config_home(&self) -> PathBuf {
        self.0.path().join("config")
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.root()).unwrap();
        let path = self.root().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root().join(file)).unwrap()
    }
}
