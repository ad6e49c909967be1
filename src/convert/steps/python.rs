//! The grains of doctests: one for each example, after one that imports their module.

use std::path::Path;

use super::{Draft, SET_UP, Step};
use crate::convert::files::data_copies;
use crate::convert::read::is_python_module;
use crate::model::Problem;

/// The folder of the data directory that holds a copy of the module.
const MODULES: &str = ".modules";

pub(super) fn steps(draft: &mut Draft) -> Result<Vec<Step>, Problem> {
    let source = draft.source;
    let mut steps = Vec::new();
    if is_python_module(&source.path) {
        steps.push(Step { stem: SET_UP.to_owned(), lines: import(draft)?, timeout: None });
    }
    steps.extend(source.reading.commands.iter().map(|command| Step::typing(command.text.clone())));
    Ok(steps)
}

/// The examples of a module see its names. If it cannot be imported, Python exits and the test is an `error`, since
/// both versions would otherwise fail alike in every example.
fn import(draft: &mut Draft) -> Result<String, Problem> {
    let source = draft.source;
    let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let packages = source.folder().ancestors().take_while(|folder| folder.join("__init__.py").is_file());
    let mut names: Vec<_> = packages.map(name_of).collect();
    let mut lines = vec!["__import__('sys').dont_write_bytecode = True".to_owned()];
    if names.is_empty() {
        // The copy comes last on the path, so a version that has the module itself uses its own.
        let data = data_copies(draft.stem);
        draft.add_file(&data.join(MODULES).join(source.file_name()), source.text.clone())?;
        draft.placement.data = Some(draft.wanted.copies_folder().join(data));
        lines.push(format!("__import__('sys').path.append('{MODULES}')"));
    }
    names.reverse();
    names.extend(Some(name_of(&source.path.with_extension(""))).filter(|name| name != "__init__"));
    // A string of JSON is one of Python too.
    let module = serde_json::Value::from(names.join("."));
    lines.push(format!("try: globals().update(vars(__import__('importlib').import_module({module})))"));
    lines.push("except Exception as error: raise SystemExit(repr(error))".to_owned());
    Ok(lines.join("\n") + "\n")
}
