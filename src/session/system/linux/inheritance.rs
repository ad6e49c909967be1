//! What this process was started with. Rust's runtime ignores SIGPIPE and fills closed streams before `main`, so this
//! looks earlier still.

use std::sync::OnceLock;

use crate::session::system::Inheritance;

static FOUND: OnceLock<Inheritance> = OnceLock::new();

// SAFETY: the loader calls each function in this section once, before `main`. This one needs nothing of the runtime.
#[used]
#[unsafe(link_section = ".init_array")]
static LOOK_AT_START: extern "C" fn() = look;

extern "C" fn look() {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills that in.
    let ignores_sigpipe = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGPIPE, std::ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    };
    // SAFETY: asking for the flags of a descriptor changes nothing, and takes no address.
    let closed_streams = [0, 1, 2].map(|stream| unsafe { libc::fcntl(stream, libc::F_GETFD) } < 0);
    FOUND.get_or_init(|| Inheritance { ignores_sigpipe, closed_streams });
}

pub(super) fn inheritance() -> Inheritance {
    FOUND.get().copied().unwrap_or_default()
}
