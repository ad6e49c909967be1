//! Deciding about differences.

mod mask;

pub(super) use self::mask::MaskEditor;
