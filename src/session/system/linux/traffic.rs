//! Data that is on its way between two processes that both sleep.
//!
//! Pipes and Unix sockets wake their reader as they are written. TCP may hold data back, even on loopback. Each socket is
//! asked itself, since reading /proc/net/tcp takes many milliseconds on a machine with much memory.

use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::net::ipproto::TCP;
use rustix::net::sockopt::{socket_acceptconn, socket_protocol};
use rustix::process::{PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::processes::descendants;
use crate::session::system::Pid;

pub(super) fn has_data_under_way(root: Pid) -> bool {
    descendants(root).into_iter().any(|pid| sockets_of(pid).iter().any(has_unacknowledged))
}

/// Copies of the process's sockets, as far as the system gives them.
fn sockets_of(pid: Pid) -> Vec<OwnedFd> {
    let process = rustix::process::Pid::from_raw(pid).and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok());
    let Some(process) = process else { return Vec::new() };
    let mut sockets = Vec::new();
    for entry in fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten() {
        let is_socket = fs::read_link(entry.path()).is_ok_and(|target| target.to_string_lossy().starts_with("socket:"));
        if is_socket && let Ok(number) = entry.file_name().to_string_lossy().parse() {
            sockets.extend(pidfd_getfd(&process, number, PidfdGetfdFlags::empty()));
        }
    }
    sockets
}

fn has_unacknowledged(socket: &OwnedFd) -> bool {
    if socket_protocol(socket) != Ok(Some(TCP)) || socket_acceptconn(socket) != Ok(false) {
        return false;
    }
    let mut bytes: libc::c_int = 0;
    // SAFETY: the request, which tcp(7) calls SIOCOUTQ, writes one `int`.
    unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &raw mut bytes) };
    bytes > 0
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn what_a_connection_cannot_deliver_yet_is_under_way() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let socket = OwnedFd::from(stream.try_clone().unwrap());
        assert!(!has_unacknowledged(&socket));
        stream.set_nonblocking(true).unwrap();
        while stream.write(&[0; 1 << 16]).is_ok() {}
        assert!(has_unacknowledged(&socket));
    }
}
