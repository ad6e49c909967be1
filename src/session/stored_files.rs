//! The contents of a sandbox's files in the store, where they have stand-ins for passwords.

use std::borrow::Cow;
use std::sync::Arc;

use crate::model::{Hash, Result, Secrets};
use crate::store::Store;

#[derive(Clone, Copy)]
pub struct StoredFiles<'a> {
    pub store: &'a Store,
    pub secrets: &'a Secrets,
}

impl StoredFiles<'_> {
    /// The file as the subject wrote it.
    pub(super) fn read(&self, content: &Hash) -> Result<Arc<Vec<u8>>> {
        let hidden = self.store.read_blob(content)?;
        match self.secrets.reveal(&hidden) {
            Cow::Borrowed(_) => Ok(hidden),
            Cow::Owned(revealed) => Ok(Arc::new(revealed)),
        }
    }
}
