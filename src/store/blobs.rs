//! Packing and unpacking blobs. Each is checked against its name whenever it is read.

use std::collections::HashMap;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension};
use zstd::zstd_safe::{CCtx, CParameter, DCtx, DParameter, compress_bound};

use super::schema::trouble;
use crate::model::{Hash, Problem, Result};

/// How much of the blobs that were read last stays in memory. Start states are read again and again.
const KEPT_BYTES: usize = 16 << 20;
/// A base is a delta only if it was damaged and then mended as one. A longer chain than this is a loop.
const LONGEST_CHAIN: usize = 4;
const LARGEST_BLOB: usize = 1 << 30;
const LEVEL: i32 = 1;

pub(super) struct BlobReader {
    database: Connection,
    kept: HashMap<Hash, Arc<Vec<u8>>>,
    kept_bytes: usize,
    decompressor: DCtx<'static>,
}

impl BlobReader {
    pub fn new(database: Connection) -> Self {
        Self { database, kept: HashMap::new(), kept_bytes: 0, decompressor: DCtx::create() }
    }

    pub fn database(&self) -> &Connection {
        &self.database
    }

    pub fn read(&mut self, hash: &Hash) -> Result<Arc<Vec<u8>>> {
        let bytes = self.read_within(hash, LONGEST_CHAIN)?;
        bytes.ok_or_else(|| {
            let cause = format!("the stored blob {} is damaged or missing", hash.short());
            Problem::new(cause).hint("run the test again with --fresh, which replaces it").into()
        })
    }

    /// The blob, to pack another against, if it is stored whole and is not itself a delta.
    pub fn read_as_base(&mut self, hash: &Hash) -> Result<Option<Arc<Vec<u8>>>> {
        let mut statement = self.database.prepare_cached("SELECT 1 FROM blobs WHERE hash = ?1 AND base IS NULL");
        let is_plain = statement.as_mut().is_ok_and(|statement| statement.exists([hash.0]).unwrap_or(false));
        drop(statement);
        if is_plain { self.read_within(hash, 0) } else { Ok(None) }
    }

    /// Drops what is kept in memory, which may no longer be in the database.
    pub fn forget(&mut self) {
        (self.kept, self.kept_bytes) = (HashMap::new(), 0);
    }

    /// Whether the blob is stored and whole.
    pub fn holds(&mut self, hash: &Hash) -> Result<bool> {
        Ok(self.unpacked(hash, LONGEST_CHAIN)?.is_some())
    }

    fn read_within(&mut self, hash: &Hash, chain: usize) -> Result<Option<Arc<Vec<u8>>>> {
        if let Some(bytes) = self.kept.get(hash) {
            return Ok(Some(Arc::clone(bytes)));
        }
        let Some(bytes) = self.unpacked(hash, chain)?.map(Arc::new) else { return Ok(None) };
        if bytes.len() <= KEPT_BYTES / 2 {
            // The overhead keeps a great many tiny blobs within the bound, too.
            self.kept_bytes += bytes.len() + 1024;
            if self.kept_bytes > KEPT_BYTES {
                self.forget();
            }
            self.kept.insert(*hash, Arc::clone(&bytes));
        }
        Ok(Some(bytes))
    }

    /// The bytes of the row for `hash`, if there is one and they match it.
    fn unpacked(&mut self, hash: &Hash, chain: usize) -> Result<Option<Vec<u8>>> {
        let query = "SELECT base, size, packed FROM blobs WHERE hash = ?1";
        let row = self.database.prepare_cached(query).and_then(|mut statement| {
            let fields = |row: &rusqlite::Row| Ok(<(Option<[u8; 32]>, u32, Vec<u8>)>::try_from(row).ok());
            statement.query_row([hash.0], fields).optional()
        });
        let Some((base, size, packed)) = row.map_err(trouble)?.flatten() else { return Ok(None) };
        let mut bytes = Vec::with_capacity((size as usize).min(LARGEST_BLOB));
        let unpacked = match base {
            None => self.decompressor.decompress(&mut bytes, &packed),
            Some(_) if chain == 0 => return Ok(None),
            Some(base) => {
                let Some(base) = self.read_within(&Hash(base), chain - 1)? else { return Ok(None) };
                let mut context = DCtx::create();
                context
                    .set_parameter(DParameter::WindowLogMax(30))
                    .and_then(|_| context.ref_prefix(&base))
                    .and_then(|_| context.decompress(&mut bytes, &packed))
            }
        };
        Ok((unpacked.is_ok() && Hash::of(&bytes) == *hash).then_some(bytes))
    }
}

pub(super) struct Packer(CCtx<'static>);

impl Packer {
    pub fn new() -> Self {
        Self(CCtx::create())
    }

    pub fn pack(&mut self, bytes: &[u8], base: Option<&[u8]>) -> Result<Vec<u8>> {
        let mut packed = Vec::with_capacity(compress_bound(bytes.len()));
        let result = match base {
            None => self.0.compress(&mut packed, bytes, LEVEL),
            Some(base) => pack_against(base, bytes, &mut packed),
        };
        let failure = |code| Problem::new(format!("cannot compress: {}", zstd::zstd_safe::get_error_name(code)));
        result.map_err(failure)?;
        Ok(packed)
    }
}

fn pack_against(base: &[u8], bytes: &[u8], packed: &mut Vec<u8>) -> zstd::zstd_safe::SafeResult {
    let mut context = CCtx::create();
    context.set_parameter(CParameter::CompressionLevel(LEVEL))?;
    // The window must reach back over all of the base, and the ordinary search does not look that far.
    context
        .set_parameter(CParameter::WindowLog((base.len() + bytes.len()).next_power_of_two().ilog2().clamp(10, 30)))?;
    context.set_parameter(CParameter::EnableLongDistanceMatching(base.len() > 64 << 10))?;
    context.ref_prefix(base)?;
    context.compress2(packed, bytes)
}
