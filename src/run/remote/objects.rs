//! Bytes on their way: compressed, named by their hash, and checked against it when they arrive.

use std::io::Read;
use std::time::Duration;

use async_nats::jetstream::object_store::{ObjectMetadata, ObjectStore};
use bstr::BString;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;

use super::limits::piece_size;
use super::space::Space;
use crate::model::{Context, Hash, Problem, Result};

/// Room for the output and the data of a session at their limits.
const LARGEST: u64 = 2 << 30;
/// A transfer that makes no progress for this long has lost its server.
const STALLED: Duration = Duration::from_secs(10);

/// Bytes inside a message, or else in the object store.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parcel {
    pub hash: Hash,
    inline: Option<BString>,
}

impl Parcel {
    /// Gives the bytes back if they are more than the `room` in a message.
    pub fn of(bytes: Vec<u8>, room: usize) -> (Self, Option<Vec<u8>>) {
        let hash = Hash::of(&bytes);
        let (inline, rest) = if bytes.len() <= room { (Some(bytes.into()), None) } else { (None, Some(bytes)) };
        (Self { hash, inline }, rest)
    }

    pub fn is_inline(&self) -> bool {
        self.inline.is_some()
    }

    /// `None` if they are in the object store.
    pub fn into_inline(self) -> Result<Option<Vec<u8>>> {
        self.inline.map(|bytes| checked(bytes.into(), &self.hash)).transpose()
    }
}

fn checked(bytes: Vec<u8>, hash: &Hash) -> Result<Vec<u8>> {
    let damaged = || Problem::new(format!("what arrived as {} does not match that hash", hash.short())).into();
    (Hash::of(&bytes) == *hash).then_some(bytes).ok_or_else(damaged)
}

impl Space {
    pub fn piece_size(&self) -> usize {
        piece_size(&self.client)
    }

    async fn objects(&self) -> Result<ObjectStore> {
        self.jetstream.get_object_store(self.name()).await.context("cannot open the object store")
    }

    pub async fn has_object(&self, hash: &Hash) -> Result<bool> {
        Ok(self.objects().await?.info(hash.to_string()).await.is_ok_and(|info| !info.deleted))
    }

    pub async fn put_object(&self, hash: &Hash, bytes: Vec<u8>) -> Result<()> {
        const DOING: &str = "cannot send a file";
        let packed = tokio::task::spawn_blocking(move || zstd::encode_all(bytes.as_slice(), 1));
        let packed = packed.await.context(DOING)?.context(DOING)?;
        let chunk_size = Some(self.piece_size());
        let metadata = ObjectMetadata { name: hash.to_string(), chunk_size, ..ObjectMetadata::default() };
        self.objects().await?.put(metadata, &mut packed.as_slice()).await.context(DOING).map(drop)
    }

    pub async fn get_object(&self, hash: &Hash) -> Result<Vec<u8>> {
        const DOING: &str = "cannot receive a file";
        let mut object = self.objects().await?.get(hash.to_string()).await.context(DOING)?.take(LARGEST);
        let mut packed = Vec::with_capacity(1 << 17);
        while tokio::time::timeout(STALLED, object.read_buf(&mut packed)).await.context(DOING)?.context(DOING)? > 0 {}
        let unpacked = tokio::task::spawn_blocking(move || {
            let mut bytes = Vec::new();
            zstd::Decoder::new(packed.as_slice())?.take(LARGEST).read_to_end(&mut bytes).map(|_| bytes)
        });
        checked(unpacked.await.context(DOING)?.context(DOING)?, hash)
    }

    pub async fn delete_object(&self, hash: &Hash) -> Result<()> {
        self.objects().await?.delete(hash.to_string()).await.context("cannot delete a file")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parcel_that_was_altered_is_refused() {
        let (parcel, _) = Parcel::of(b"sent".to_vec(), 4);
        assert_eq!(parcel.clone().into_inline(), Ok(Some(b"sent".to_vec())));
        assert!(Parcel { inline: Some("sant".into()), ..parcel }.into_inline().is_err());
    }
}
