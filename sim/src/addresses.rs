//! The ranges from which nodes, pods and Services get their addresses.

use std::net::Ipv4Addr;

#[derive(Clone, Copy)]
pub struct AddressPlan {
    pub first_node: Ipv4Addr,
    pub first_pod: Ipv4Addr,
    pub before_services: Ipv4Addr,
}

impl AddressPlan {
    /// As on kind.
    pub const USUAL: Self = Self {
        first_node: Ipv4Addr::new(172, 18, 0, 2),
        first_pod: Ipv4Addr::new(10, 244, 0, 2),
        before_services: Ipv4Addr::new(10, 96, 0, 10),
    };

    /// Multicast addresses, to which no system opens a connection. Any others could be some real machine's.
    pub const UNROUTABLE: Self = Self {
        first_node: Ipv4Addr::new(239, 18, 0, 2),
        first_pod: Ipv4Addr::new(239, 244, 0, 2),
        before_services: Ipv4Addr::new(239, 96, 0, 10),
    };
}

impl Default for AddressPlan {
    fn default() -> Self {
        Self::USUAL
    }
}

/// The address that comes `count` after `first`.
pub fn nth(first: Ipv4Addr, count: usize) -> Ipv4Addr {
    Ipv4Addr::from_bits(first.to_bits().wrapping_add(u32::try_from(count).unwrap_or(u32::MAX)))
}

/// The API server's Service.
pub const API_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 1);
/// The cluster's DNS server.
pub const DNS_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 10);
