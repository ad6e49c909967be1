//! LLVM's source-based coverage, as `rustc -C instrument-coverage` writes it. A block is one of its code regions.

use std::collections::HashMap;
use std::panic::catch_unwind;
use std::path::Path;

use llvm_profparser::coverage::coverage_mapping::read_object_file;
use llvm_profparser::{Counter, CounterType, ExprKind, Expression, RegionKind, parse_bytes};

use super::map::{Bits, Numbering};
use crate::model::Coverage;

/// The version of raw profiles since LLVM 18.
const PROFILE_VERSION: u64 = 10;

#[derive(Debug)]
struct Mapping {
    bits: Bits,
    regions: Vec<Counter>,
    expressions: Vec<Expression>,
}

/// By the hashes of a function's name and of its body.
#[derive(Debug, Default)]
pub(super) struct Mappings(HashMap<(u64, u64), Mapping>);

impl Mappings {
    /// Adds the functions of `program`, if it is an instrumented one.
    pub fn add(&mut self, program: &Path, numbering: &mut Numbering) {
        let Ok(Ok(object)) = catch_unwind(|| read_object_file(program, PROFILE_VERSION)) else { return };
        for function in &object.cov_fun {
            let (header, files) = (&function.header, object.get_files_from_id(function.header.filenames_ref));
            let code: Vec<_> = function.regions.iter().filter(|region| region.kind == RegionKind::Code).collect();
            let Some((first, file)) = code.first().and_then(|first| Some((first, files.get(first.file_id)?))) else {
                continue;
            };
            let name = object.prof_names.get(&header.name_hash).map_or("", String::as_str);
            self.0.entry((header.name_hash, header.fn_hash)).or_insert_with(|| Mapping {
                bits: numbering.bits((name, file, first.loc.line_start as u32), header.fn_hash, code.len()),
                regions: code.iter().map(|region| region.count).collect(),
                expressions: function.expressions.clone(),
            });
        }
    }

    pub fn count(&self, bytes: &[u8], coverage: &mut Coverage) -> Result<(), &'static str> {
        const UNFINISHED: &str = "its program did not exit in order";
        // A killed program leaves an empty profile, which would parse.
        if bytes.is_empty() {
            return Err(UNFINISHED);
        }
        let profile = catch_unwind(|| parse_bytes(bytes)).ok().and_then(Result::ok).ok_or(UNFINISHED)?;
        let mut is_known = false;
        for record in profile.records().iter().filter(|record| record.counts().iter().any(|count| *count > 0)) {
            let Some(mapping) = record.name_hash.zip(record.hash).and_then(|key| self.0.get(&key)) else { continue };
            is_known = true;
            coverage.functions.insert(mapping.bits.function);
            let mut values = vec![None; mapping.expressions.len()];
            let numbered = mapping.regions.iter().zip(mapping.bits.first_block..);
            let run = numbered.filter(|(region, _)| mapping.value(**region, record.counts(), &mut values) > 0);
            coverage.blocks.extend(run.map(|(_, bit)| bit));
        }
        if is_known { Ok(()) } else { Err("its program is not in the instrumented build") }
    }
}

impl Mapping {
    /// `values` holds the expressions that have been worked out.
    fn value(&self, counter: Counter, counts: &[u64], values: &mut [Option<u64>]) -> u64 {
        let id = counter.id as usize;
        match (counter.kind, self.expressions.get(id)) {
            (CounterType::ProfileInstrumentation, _) => counts.get(id).copied().unwrap_or(0),
            (CounterType::Expression(kind), Some(expression)) => values[id].unwrap_or_else(|| {
                // In a damaged file an expression may refer to itself.
                values[id] = Some(0);
                let [left, right] = [expression.lhs, expression.rhs].map(|side| self.value(side, counts, values));
                let value = if kind == ExprKind::Add { left.saturating_add(right) } else { left.saturating_sub(right) };
                *values[id].insert(value)
            }),
            _ => 0,
        }
    }
}
