//! The kind of machine that sessions run on. Observations from different kinds are never compared.

use std::fmt::{self, Display};

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Machine {
    system: &'static str,
    architecture: &'static str,
    libc: String,
}

impl Machine {
    pub fn here() -> Self {
        Self { system: std::env::consts::OS, architecture: std::env::consts::ARCH, libc: libc() }
    }
}

impl Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {} with {}", self.system, self.architecture, self.libc)
    }
}

#[cfg(target_env = "gnu")]
fn libc() -> String {
    // SAFETY: glibc returns a static string that ends in a zero byte.
    let version = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
    format!("glibc {}", version.to_string_lossy())
}

#[cfg(not(target_env = "gnu"))]
fn libc() -> String {
    "a libc other than glibc".to_owned()
}
