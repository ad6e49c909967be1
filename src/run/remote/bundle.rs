//! A version as it travels: its setup, its files by hash, and the hashes of the programs that must be installed.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::shipment::{VERSION, WORKSPACE};
use crate::inputs::{hash_of, is_systems};
use crate::model::{Context, Hash, Problem, Result};
use crate::session::Setup;

#[derive(Serialize, Deserialize)]
pub struct Bundle {
    setup: Setup,
    pub shipment: Hash,
    installed: Installed,
}

/// The programs that the commands start and that do not travel, by their last names, since machines may keep them in
/// different folders.
type Installed = BTreeMap<BString, Hash>;

/// `setup` less the commands that run on the controller, so that what they name need not travel.
pub fn for_workers(setup: &Setup) -> Setup {
    let mut setup = setup.clone();
    setup.recipe.prepare.commands.clear();
    // What views execute counts towards a test's coverage.
    if setup.instruments.is_none() {
        setup.recipe.views.clear();
    }
    setup
}

impl Bundle {
    pub fn new(setup: Setup, shipment: Hash) -> Result<Self> {
        let installed = installed(&setup)?;
        Ok(Self { setup, shipment, installed })
    }

    /// The setup that runs the shipment, which is in `folder`. Fails unless the same programs are installed here.
    pub fn settle(self, folder: &Path) -> Result<Setup> {
        let has_travelled = !is_systems(Path::new(&self.setup.folder));
        let version = if has_travelled { folder.join(VERSION) } else { self.setup.folder.clone().into() };
        let setup = self.setup.moved(&version, &folder.join(WORKSPACE))?;
        let here = installed(&setup)?;
        for (name, hash) in &self.installed {
            match here.get(name) {
                Some(own) if own == hash => {}
                Some(_) => return Err(Problem::new(format!("its `{name}` is not the same as the controller's")).into()),
                None => return Err(Problem::new(format!("it lacks `{name}`, which the controller has")).into()),
            }
        }
        Ok(setup)
    }
}

fn installed(setup: &Setup) -> Result<Installed> {
    let travels = |program: &Path| {
        program.starts_with(&setup.workspace) || (program.starts_with(&setup.folder) && !is_systems(program))
    };
    let mut installed = Installed::new();
    for program in setup.programs().iter().filter(|it| it.is_absolute() && it.is_file() && !travels(it)) {
        installed.insert(
            program.file_name().unwrap_or_default().as_bytes().into(),
            hash_of(program).cannot("read", program)?,
        );
    }
    Ok(installed)
}
