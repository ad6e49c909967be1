//! Who listens on a TCP port, found without connecting: a server would count a connection, or log it.

use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use super::protocol::{Listener, Pid};
use crate::session::processes;

const SHORTEST_LOOK: Duration = Duration::from_micros(500);
const LONGEST_LOOK: Duration = Duration::from_millis(10);

/// No event says that a port has opened, so this looks: first when the last server was ready, then at growing intervals.
pub(super) struct ListenerProbe {
    /// The kernel's socket diagnostics, if they work here. `None` until the first question.
    diagnostics: Option<Option<OwnedFd>>,
    awaited: Option<Awaited>,
    usual_wait: Duration,
    /// The descriptor by which the last server listened.
    usual_descriptor: u32,
}

struct Awaited {
    port: u16,
    server: Pid,
    since: Instant,
    looks: u32,
}

impl ListenerProbe {
    pub fn new() -> Self {
        Self { diagnostics: None, awaited: None, usual_wait: SHORTEST_LOOK, usual_descriptor: 0 }
    }

    pub fn wait_for(&mut self, port: u16, server: Pid) {
        self.awaited = Some(Awaited { port, server, since: Instant::now(), looks: 0 });
    }

    pub fn give_up(&mut self) {
        self.awaited = None;
    }

    /// How long until [`Self::look`] is due, if a port is awaited.
    pub fn next_look(&self) -> Option<Duration> {
        let Awaited { since, looks, .. } = self.awaited.as_ref()?;
        Some(if *looks == 0 { self.usual_wait } else { since.elapsed() / 4 }.clamp(SHORTEST_LOOK, LONGEST_LOOK))
    }

    /// Who listens on the awaited port, once anyone does.
    pub fn look(&mut self) -> Option<Listener> {
        let mut awaited = self.awaited.take()?;
        let listener = self.listener(awaited.port, Some(awaited.server));
        if listener == Listener::Nobody {
            awaited.looks += 1;
            self.awaited = Some(awaited);
            return None;
        }
        // A first look that succeeds may have come late, so the next comes a little sooner.
        self.usual_wait =
            if awaited.looks == 0 { self.usual_wait * 7 / 8 } else { (self.usual_wait + awaited.since.elapsed()) / 2 };
        Some(listener)
    }

    /// Who listens on `port` now. It is most likely `server`.
    pub fn listener(&mut self, port: u16, server: Option<Pid>) -> Listener {
        let inode = match self.diagnostics.get_or_insert_with(working_diagnostics) {
            Some(socket) => inode_by_diagnostics(socket, port),
            None => inode_by_table(port),
        };
        let Some(inode) = inode else { return Listener::Nobody };
        let mut ours = server.into_iter().chain(processes::descendants(rustix::process::getpid().as_raw_pid()));
        let is_ours = ours.any(|pid| processes::may_hold_socket(pid, inode, &mut self.usual_descriptor));
        if is_ours { Listener::Ours } else { Listener::Stranger }
    }
}

/// A kernel without the module gives the same answer as for a closed port, so this tries it on an open one.
fn working_diagnostics() -> Option<OwnedFd> {
    let socket =
        net::socket_with(AddressFamily::NETLINK, SocketType::DGRAM, SocketFlags::CLOEXEC, Some(netlink::SOCK_DIAG))
            .ok()?;
    let open = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok()?;
    inode_by_diagnostics(&socket, open.local_addr().ok()?.port()).map(|_| socket)
}

/// The socket that would get a connection to `port` on loopback. See sock_diag(7) for the layouts.
fn inode_by_diagnostics(socket: &OwnedFd, port: u16) -> Option<u64> {
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const REQUEST_BYTES: u32 = 72;
    const LISTEN: u8 = 10;
    const STATE_AT: usize = 17;
    const INODE_AT: usize = 84;
    let mut four = [0; 16];
    four[..4].copy_from_slice(&Ipv4Addr::LOCALHOST.octets());
    [(libc::AF_INET, four), (libc::AF_INET6, Ipv6Addr::LOCALHOST.octets())].into_iter().find_map(|(family, address)| {
        let header = [
            &REQUEST_BYTES.to_ne_bytes()[..],
            &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
            &(libc::NLM_F_REQUEST as u16).to_ne_bytes(),
            &[0; 8],
        ];
        let query = [&[family as u8, libc::IPPROTO_TCP as u8, 0, 0][..], &(1_u32 << LISTEN).to_ne_bytes()];
        let any_cookie = [0xff; 8];
        let socket_id = [&port.to_be_bytes()[..], &[0; 2], &address, &[0; 16], &[0; 4], &any_cookie];
        net::send(socket, &[header.concat(), query.concat(), socket_id.concat()].concat(), SendFlags::empty()).ok()?;
        let mut reply = [0; 512];
        net::recv(socket, &mut reply, RecvFlags::DONTWAIT).ok()?;
        let is_found = reply[4..6] == SOCK_DIAG_BY_FAMILY.to_ne_bytes() && reply[STATE_AT] == LISTEN;
        reply[INODE_AT..].first_chunk().filter(|_| is_found).map(|inode| u32::from_ne_bytes(*inode).into())
    })
}

/// The same from /proc, which takes milliseconds.
fn inode_by_table(port: u16) -> Option<u64> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| std::fs::read_to_string(table).unwrap_or_default());
    tables.iter().flat_map(|table| table.lines()).find_map(|row| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, "0A", _, _, _, _, _, inode, ..] if local.ends_with(&format!(":{port:04X}")) => inode.parse().ok(),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listener_that_the_keeper_did_not_start_is_a_stranger() {
        let open = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = open.local_addr().unwrap().port();
        assert_eq!(ListenerProbe::new().listener(port, None), Listener::Stranger);
        assert_eq!(inode_by_table(port), Some(rustix::fs::fstat(&open).unwrap().st_ino));
    }
}
