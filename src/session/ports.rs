//! Choosing a free TCP port for a session.

use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::net::TcpSocket;

use crate::model::{Problem, Result};

/// Five digits each, so that columns line up alike in all sessions, and below those that the kernel hands out.
const PORTS: Range<u16> = 10_000..32_768;

/// Ports are taken in turn, so that no two sessions of this process share one, and none is soon used again.
static TURN: LazyLock<AtomicUsize> = LazyLock::new(|| AtomicUsize::new(fastrand::usize(..PORTS.len())));
/// Each process has its own, or two that once met at a port would go on meeting. There are 16 × 1,423 ports, so an
/// odd stride below 1,423 reaches them all.
static STRIDE: LazyLock<usize> = LazyLock::new(|| fastrand::usize(..711) * 2 + 1);

pub(super) fn free_port() -> Result<u16> {
    /// After this many ports that still cool down from an earlier connection, such a one will do.
    const CHOOSY_TRIES: usize = 16;
    let mut candidates = (0..PORTS.len())
        .map(|tries| (tries, PORTS.start + (TURN.fetch_add(*STRIDE, Ordering::Relaxed) % PORTS.len()) as u16));
    let free = candidates.find(|(tries, port)| can_bind(*port, *tries >= CHOOSY_TRIES).is_ok());
    free.map(|(_, port)| port).ok_or_else(|| Problem::new("no TCP port is free").into())
}

fn can_bind(port: u16, may_be_cooling: bool) -> std::io::Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(may_be_cooling)?;
    socket.bind((Ipv4Addr::LOCALHOST, port).into())
}
