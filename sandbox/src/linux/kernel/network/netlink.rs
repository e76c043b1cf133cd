//! What programs ask over netlink: which interfaces there are, with which addresses and which routes.

use std::net::Ipv4Addr;

use bytemuck::bytes_of;

const LOOPBACK: u32 = 1;
const ETHERNET: u32 = 2;

fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let mut bytes = [bytes_of(&[4 + value.len() as u16, kind]), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

fn link(index: u32, name: &[u8], hardware: [u8; 6]) -> Vec<u8> {
    let (kind, flag, mtu) = match index {
        LOOPBACK => (libc::ARPHRD_LOOPBACK, libc::IFF_LOOPBACK, 65_536),
        _ => (libc::ARPHRD_ETHER, libc::IFF_BROADCAST | libc::IFF_MULTICAST, 1500_u32),
    };
    let flags = (libc::IFF_UP | libc::IFF_RUNNING | flag) as u32;
    let attributes = [
        attribute(libc::IFLA_IFNAME, name),
        attribute(libc::IFLA_MTU, bytes_of(&mtu)),
        attribute(libc::IFLA_ADDRESS, &hardware),
    ];
    [bytes_of(&[0, kind]), bytes_of(&[index, flags, 0]), &attributes.concat()].concat()
}

fn address(index: u32, name: &[u8], address: Ipv4Addr) -> Vec<u8> {
    let (prefix, scope) = if index == LOOPBACK { (8, libc::RT_SCOPE_HOST) } else { (24, libc::RT_SCOPE_UNIVERSE) };
    let attributes = [
        attribute(libc::IFA_ADDRESS, &address.octets()),
        attribute(libc::IFA_LOCAL, &address.octets()),
        attribute(libc::IFA_LABEL, name),
    ];
    [&[libc::AF_INET as u8, prefix, 0, scope], bytes_of(&index), &attributes.concat()].concat()
}

/// All leaves by the first address of the machine's own network.
fn default_route(own: Ipv4Addr) -> Vec<u8> {
    let head = [libc::AF_INET as u8, 0, 0, 0, libc::RT_TABLE_MAIN, libc::RTPROT_BOOT, 0, libc::RTN_UNICAST, 0, 0, 0, 0];
    let [a, b, c, _] = own.octets();
    [&head[..], &attribute(libc::RTA_GATEWAY, &[a, b, c, 1]), &attribute(libc::RTA_OIF, bytes_of(&ETHERNET))].concat()
}

/// The datagram that answers `request`, for the socket at `port`. `None` for any other question.
pub fn answer(request: &[u8], port: u32, own: Ipv4Addr) -> Option<Vec<u8>> {
    let [_, kind_and_flags, sequence, _]: [u32; 4] = bytemuck::pod_read_unaligned(request.get(..16)?);
    let [asked, flags]: [u16; 2] = bytemuck::cast(kind_and_flags);
    let [a, b, c, d] = own.octets();
    let (kind, bodies) = match (asked, i32::from(*request.get(16)?)) {
        _ if i32::from(flags) & libc::NLM_F_DUMP == 0 => return None,
        (libc::RTM_GETLINK, _) => {
            (libc::RTM_NEWLINK, vec![link(LOOPBACK, b"lo\0", [0; 6]), link(ETHERNET, b"eth0\0", [2, 0, a, b, c, d])])
        }
        (libc::RTM_GETADDR, libc::AF_INET6) => (libc::RTM_NEWADDR, Vec::new()),
        (libc::RTM_GETADDR, _) => (
            libc::RTM_NEWADDR,
            vec![address(LOOPBACK, b"lo\0", Ipv4Addr::LOCALHOST), address(ETHERNET, b"eth0\0", own)],
        ),
        (libc::RTM_GETROUTE, libc::AF_INET6) => (libc::RTM_NEWROUTE, Vec::new()),
        (libc::RTM_GETROUTE, _) => (libc::RTM_NEWROUTE, vec![default_route(own)]),
        _ => return None,
    };
    let messages = bodies.into_iter().map(|body| (kind, body)).chain([(libc::NLMSG_DONE as u16, vec![0; 4])]);
    let encode = |(kind, body): (u16, Vec<u8>)| {
        let kind_and_flags = bytemuck::cast([kind, libc::NLM_F_MULTI as u16]);
        [bytes_of(&[16 + body.len() as u32, kind_and_flags, sequence, port]), &body].concat()
    };
    Some(messages.flat_map(encode).collect())
}
