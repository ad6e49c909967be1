//! Rewriting what a gzip file holds, since the built-in view would bring a password in it to light.

use std::borrow::Cow;
use std::io::{Read, Write};

use flate2::read::MultiGzDecoder;
use flate2::{Compression, GzBuilder};

use crate::model::limits;

/// `bytes` packed again with `rewrite` of their content. `None` if they are not gzip, or if that changes nothing.
pub(super) fn rewritten(bytes: &[u8], rewrite: impl Fn(&[u8]) -> Cow<[u8]>) -> Option<Vec<u8>> {
    if !is_gzip(bytes) {
        return None;
    }
    let decoder = MultiGzDecoder::new(bytes);
    let header = decoder.header()?.clone();
    let mut content = Vec::new();
    decoder.take(limits::DATA_FILE as u64 + 1).read_to_end(&mut content).ok()?;
    let changed = rewrite(&content);
    if content.len() > limits::DATA_FILE || *changed == *content {
        return None;
    }
    let mut builder = GzBuilder::new().mtime(header.mtime()).operating_system(header.operating_system());
    if let Some(name) = header.filename() {
        builder = builder.filename(name);
    }
    if let Some(comment) = header.comment() {
        builder = builder.comment(comment);
    }
    if let Some(extra) = header.extra() {
        builder = builder.extra(extra);
    }
    let mut encoder = builder.write(Vec::new(), Compression::default());
    encoder.write_all(&changed).ok()?;
    encoder.finish().ok()
}

pub(super) fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x1f\x8b")
}
