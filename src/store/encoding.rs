//! How records are written: MessagePack with the names of the fields, so that a record can gain more.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Context, Result};

/// Starts every record. Format 2 starts each with a number, and never spells a zero in these two bytes.
const MARK: &[u8] = &[0x80, 0x00];

/// What format 2 stored too, by the positions of its fields.
pub trait Record: DeserializeOwned {
    type InFormat2: DeserializeOwned + Into<Self>;
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(1024);
    bytes.extend_from_slice(MARK);
    rmp_serde::encode::write_named(&mut bytes, value).expect("plain data always serializes");
    bytes
}

/// What [`encode`] wrote.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes.strip_prefix(MARK).unwrap_or_default()).context("a record cannot be read")
}

/// A record that any release has stored. Blobs are named by their bytes, so old ones are migrated as they are read.
pub fn decode_stored<T: Record>(bytes: &[u8]) -> Result<T> {
    if bytes.starts_with(MARK) {
        return decode(bytes);
    }
    postcard::from_bytes::<T::InFormat2>(bytes).map(Into::into).context("a record of format 2 cannot be read")
}

/// For `#[serde(with)]`: a record within a message whose own encoding goes by position.
pub mod nested {
    use bstr::BString;
    use serde::de::{DeserializeOwned, Error};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(record: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&super::encode(record))
    }

    pub fn deserialize<'de, T: DeserializeOwned, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        super::decode(&BString::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::model::{ClientKind, Coverage, Hash, Observation, Places};

    #[test]
    fn a_record_can_gain_a_field_without_a_new_format() {
        #[derive(Serialize, Deserialize)]
        struct Later {
            kind: ClientKind,
            #[serde(default)]
            peak_memory: Option<u64>,
        }
        let mut observation = Observation::empty(ClientKind::Command, Hash::of(b""), Places::default());
        let blocks = [3, 70].into_iter().collect();
        observation.coverage = Some(Coverage { blocks, ..Coverage::default() });
        let bytes = encode(&observation);
        assert_eq!(decode_stored::<Observation>(&bytes).unwrap(), observation);

        let later: Later = decode(&bytes).unwrap();
        assert_eq!((later.kind, later.peak_memory), (ClientKind::Command, None));
    }
}
