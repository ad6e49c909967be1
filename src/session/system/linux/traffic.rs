//! Data that is on its way between two processes that both sleep.

use std::fs;

use crate::session::system::Pid;

/// Pipes and Unix sockets wake their reader as they are written. TCP may hold data back, even on loopback.
pub(super) fn has_data_under_way(root: Pid, port: u16) -> bool {
    let table = |name| fs::read_to_string(format!("/proc/{root}/net/{name}")).unwrap_or_default();
    ["tcp", "tcp6"].into_iter().any(|name| has_unacknowledged(&table(name), port))
}

/// `table` is laid out as proc_net(5) says.
fn has_unacknowledged(table: &str, port: u16) -> bool {
    const ESTABLISHED: &str = "01";
    let port = format!(":{port:04X}");
    table.lines().filter(|line| line.contains(&port)).any(|line| {
        let [_, local, remote, state, queues, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return false;
        };
        state == ESTABLISHED && (local.ends_with(&port) || remote.ends_with(&port)) && !queues.starts_with("00000000:")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_sent_to_or_from_the_port_is_under_way() {
        let table = "0: 0100007F:1F90 0100007F:D000 01 00000000:00000005 00:00000000
                     1: 0100007F:D001 0100007F:1F91 01 00000005:00000000 00:00000000";
        assert!(!has_unacknowledged(table, 0x1F90));
        assert!(has_unacknowledged(table, 0x1F91));
    }
}
