//! Who listens on a TCP port, found without connecting: a server would count a connection, or log it.

use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::OwnedFd;
use std::sync::LazyLock;

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use super::processes;
use crate::session::system::{Listener, Pid};

/// For a keeper, which has one thread.
pub(super) fn listener(port: u16, server: Option<Pid>) -> Listener {
    static DIAGNOSTICS: LazyLock<Option<OwnedFd>> = LazyLock::new(working_diagnostics);
    let inode = DIAGNOSTICS.as_ref().map_or_else(|| inode_by_table(port), |socket| inode_by_diagnostics(socket, port));
    let Some(inode) = inode else { return Listener::Nobody };
    let holds = |pid| processes::may_hold_socket(pid, inode);
    let keeper = rustix::process::getpid().as_raw_pid();
    let is_ours = server.is_some_and(holds) || processes::descendants(keeper).into_iter().any(holds);
    if is_ours { Listener::Ours } else { Listener::Stranger }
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
        assert_eq!(listener(port, None), Listener::Stranger);
        assert_eq!(inode_by_table(port), Some(rustix::fs::fstat(&open).unwrap().st_ino));
    }
}
