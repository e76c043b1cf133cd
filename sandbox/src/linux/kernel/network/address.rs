//! Socket addresses, and their form in a program's memory.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use rustix::io::Errno;

use crate::linux::kernel::files::FileId;

#[derive(Clone, PartialEq, Eq)]
pub enum Address {
    /// An IPv4 address is never in IPv6's form here.
    Inet(SocketAddr),
    /// A path, an abstract name with its leading zero, or nothing. A path counts by the file that it leads to.
    Unix {
        name: Vec<u8>,
        file: Option<FileId>,
    },
    Netlink(u32),
}

impl Address {
    /// What a socket has before it is bound.
    pub fn unspecified(family: i32) -> Self {
        match family {
            libc::AF_INET => Self::Inet((Ipv4Addr::UNSPECIFIED, 0).into()),
            libc::AF_INET6 => Self::Inet((Ipv6Addr::UNSPECIFIED, 0).into()),
            libc::AF_NETLINK => Self::Netlink(0),
            _ => Self::Unix { name: Vec::new(), file: None },
        }
    }

    /// For a socket of `family`. `None` is `AF_UNSPEC`.
    pub fn decode(bytes: &[u8], family: i32) -> Result<Option<Self>, Errno> {
        fn field<const N: usize>(bytes: &[u8], offset: usize) -> Result<[u8; N], Errno> {
            bytes.get(offset..).and_then(<[u8]>::first_chunk).copied().ok_or(Errno::INVAL)
        }
        let inet = |address: IpAddr| Ok(Some(Self::Inet((address, u16::from_be_bytes(field(bytes, 2)?)).into())));
        match (i32::from(u16::from_ne_bytes(field(bytes, 0)?)), family) {
            (libc::AF_UNSPEC, _) => Ok(None),
            (libc::AF_INET, libc::AF_INET | libc::AF_INET6) => inet(field::<4>(bytes, 4)?.into()),
            (libc::AF_INET6, libc::AF_INET6) => inet(Ipv6Addr::from(field::<16>(bytes, 8)?).to_canonical()),
            (libc::AF_NETLINK, libc::AF_NETLINK) => Ok(Some(Self::Netlink(u32::from_ne_bytes(field(bytes, 4)?)))),
            (libc::AF_UNIX, libc::AF_UNIX) => {
                let is_abstract = bytes.get(2) == Some(&0);
                let name = bytes[2..].iter().copied().take_while(|byte| is_abstract || *byte != 0).collect();
                Ok(Some(Self::Unix { name, file: None }))
            }
            _ => Err(Errno::AFNOSUPPORT),
        }
    }

    pub fn encode(&self, family: i32) -> Vec<u8> {
        let rest = match self {
            Self::Inet(address) => {
                let port = address.port().to_be_bytes();
                match address.ip() {
                    IpAddr::V4(v4) if family == libc::AF_INET => [&port[..], &v4.octets(), &[0; 8]].concat(),
                    IpAddr::V4(v4) => [&port[..], &[0; 4], &v4.to_ipv6_mapped().octets(), &[0; 4]].concat(),
                    IpAddr::V6(v6) => [&port[..], &[0; 4], &v6.octets(), &[0; 4]].concat(),
                }
            }
            Self::Unix { name, .. } => name.iter().copied().chain(self.path().map(|_| 0)).collect(),
            Self::Netlink(port) => [&[0; 2][..], &port.to_ne_bytes(), &[0; 4]].concat(),
        };
        [&(family as u16).to_ne_bytes()[..], &rest].concat()
    }

    pub fn path(&self) -> Option<&[u8]> {
        match self {
            Self::Unix { name, .. } if name.first().is_some_and(|byte| *byte != 0) => Some(name),
            _ => None,
        }
    }
}
