//! Sockets. None is the host's, so nothing reaches the host's network.

use std::{os::unix::fs::FileTypeExt, rc::Rc, time::Duration};

use rustix::io::Errno;
use syscalls::Sysno;

use super::{
    buffers::Buffers,
    call::{Call, DONE, Failure, Outcome, as_errno, failing, returning},
    io::send,
    location::Location,
    paths::note,
};
use crate::linux::kernel::{
    files::{Direction, OpenFile},
    network::{Address, Message, Socket},
    paths::Change,
};

/// Six tries, each after twice as long, as Linux has it.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(127);
const KIND: i32 = 0xf;
const LARGEST_ADDRESS: i32 = 128;

/// `struct msghdr`: the address and its length, the buffers and their number, control data and its length, and flags.
type Header = [u64; 7];
/// `struct mmsghdr` has a length after it.
const HEADER_STRIDE: u64 = 64;

fn socket(call: &Call) -> Result<(Rc<OpenFile>, Rc<Socket>), Errno> {
    call.device(Errno::NOTSOCK)
}

fn install(call: &Call, socket: Rc<Socket>, flags: i32) -> Result<i32, Failure> {
    call.install(socket, flags & !KIND | libc::O_RDWR)
}

pub fn create(call: &Call) -> Outcome {
    use libc::{AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET, SOCK_STREAM};
    let (family, kind) = (call.int(0), call.int(1) & KIND);
    match (family, kind, call.int(2)) {
        (AF_INET | AF_INET6, SOCK_STREAM, 0 | libc::IPPROTO_TCP)
        | (AF_INET | AF_INET6, SOCK_DGRAM, 0 | libc::IPPROTO_UDP)
        | (AF_UNIX, SOCK_STREAM | SOCK_DGRAM | SOCK_SEQPACKET, 0)
        | (AF_NETLINK, SOCK_RAW | SOCK_DGRAM, libc::NETLINK_ROUTE) => {}
        // As in a container without capabilities.
        (AF_INET | AF_INET6 | libc::AF_PACKET, SOCK_RAW, _) => return failing(Errno::PERM),
        (AF_INET | AF_INET6 | AF_UNIX | AF_NETLINK, ..) => return failing(Errno::PROTONOSUPPORT),
        _ => return failing(Errno::AFNOSUPPORT),
    }
    returning(install(call, Socket::new(&call.kernel.network, family, kind, call.process.id), call.int(1))?)
}

pub fn create_pair(call: &Call) -> Outcome {
    if call.int(0) != libc::AF_UNIX {
        return failing(Errno::OPNOTSUPP);
    }
    let [one, other] = Socket::pair(&call.kernel.network, call.int(1) & KIND, call.process.id);
    call.write(call.arguments[3], &[install(call, one, call.int(1))?, install(call, other, call.int(1))?])?;
    DONE
}

fn read_address(call: &Call, socket: &Socket, address: u64, length: u64) -> Result<Option<Address>, Errno> {
    let length = Some(length as i32).filter(|length| (0..=LARGEST_ADDRESS).contains(length)).ok_or(Errno::INVAL)?;
    Address::decode(&call.read_many(address, length as usize)?, socket.family)
}

/// Finds the file that a Unix socket's path leads to.
fn resolve(call: &Call, address: Address) -> Result<Address, Failure> {
    let Some(path) = address.path() else { return Ok(address) };
    let file = Location::of(call, libc::AT_FDCWD, path, 1)?.view.metadata().map_err(as_errno)?;
    if !file.file_type().is_socket() {
        return failing(Errno::CONNREFUSED);
    }
    Ok(Address::Unix { name: path.into(), file: Some((&file).into()) })
}

/// `length` holds the room, and gets the size.
fn write_sized(call: &Call, address: u64, length: u64, bytes: &[u8], tells_whole: bool) -> Result<(), Errno> {
    let room = usize::try_from(call.read::<i32>(length)?).map_err(|_| Errno::INVAL)?.min(bytes.len());
    call.write_bytes(address, &bytes[..room])?;
    call.write(length, &(if tells_whole { bytes.len() } else { room } as u32))
}

fn write_address(call: &Call, socket: &Socket, name: Option<Address>, address: u64, length: u64) -> Result<(), Errno> {
    let bytes = name.map(|name| name.encode(socket.family)).unwrap_or_default();
    if address == 0 { Ok(()) } else { write_sized(call, address, length, &bytes, true) }
}

pub fn bind(call: &Call) -> Outcome {
    let (_, socket) = socket(call)?;
    let address = read_address(call, &socket, call.arguments[1], call.arguments[2])?.ok_or(Errno::AFNOSUPPORT)?;
    if let Some(path) = address.path() {
        // The file is real, so that it can be seen and removed. Nothing on the host listens behind it.
        let location = Location::of(call, libc::AT_FDCWD, path, 1)?;
        let (kind, mode) = (rustix::fs::FileType::Socket, rustix::fs::Mode::from_raw_mode(0o777));
        rustix::fs::mknodat(rustix::fs::CWD, &location.view, kind, mode, 0)
            .map_err(|error| if error == Errno::EXIST { Errno::ADDRINUSE } else { error })?;
        note(call, Change::Created, &location, location.view.metadata().ok());
    }
    socket.bind(resolve(call, address)?)?;
    DONE
}

pub fn listen(call: &Call) -> Outcome {
    socket(call)?.1.listen()?;
    DONE
}

pub async fn accept(call: &Call<'_>) -> Outcome {
    let (file, listener) = socket(call)?;
    let accepted = call.block(&file, Direction::Read, true, || listener.accept()).await?;
    let peer = accepted.peer().unwrap_or(Address::unspecified(accepted.family));
    write_address(call, &accepted, Some(peer), call.arguments[1], call.arguments[2])?;
    returning(install(call, accepted, call.int_of(Sysno::accept4, 3))?)
}

pub async fn connect(call: &Call<'_>) -> Outcome {
    let (file, socket) = socket(call)?;
    let to =
        read_address(call, &socket, call.arguments[1], call.arguments[2])?.map(|to| resolve(call, to)).transpose()?;
    let timer = call.kernel.timers.create(None);
    timer.set(Some(call.kernel.clock.now() + CONNECT_TIMEOUT), Duration::ZERO);
    match socket.connect(to, timer) {
        // It is being made again, after a signal.
        Err(Errno::ALREADY) if file.is_blocking() => {}
        started => started?,
    }
    if !file.is_blocking() && !socket.is_connectionless() && socket.family != libc::AF_UNIX {
        return failing(Errno::INPROGRESS);
    }
    let ended = || if socket.is_connecting() { Err(Errno::AGAIN) } else { socket.take_error().map_or(Ok(()), Err) };
    match call.block(&file, Direction::Write, true, ended).await {
        Err(Failure::Errno(Errno::AGAIN)) => failing(Errno::INPROGRESS),
        outcome => outcome.and(DONE),
    }
}

pub fn shut_down(call: &Call) -> Outcome {
    socket(call)?.1.shut_down(call.int(1) != libc::SHUT_WR, call.int(1) != libc::SHUT_RD)?;
    DONE
}

pub fn name(call: &Call) -> Outcome {
    let (_, socket) = socket(call)?;
    let name = if call.number == Sysno::getsockname { socket.local() } else { socket.peer().ok_or(Errno::NOTCONN)? };
    write_address(call, &socket, Some(name), call.arguments[1], call.arguments[2])?;
    DONE
}

pub fn set_option(call: &Call) -> Outcome {
    let length = usize::try_from(call.int(4)).ok().filter(|length| *length <= 4096).ok_or(Errno::INVAL)?;
    socket(call)?.1.set_option(call.int(1), call.int(2), call.read_many(call.arguments[3], length)?);
    DONE
}

pub fn get_option(call: &Call) -> Outcome {
    let (_, socket) = socket(call)?;
    let numbers = |numbers: &[i32]| bytemuck::cast_slice(numbers).to_vec();
    let value = match (call.int(1), call.int(2)) {
        (libc::SOL_SOCKET, libc::SO_ERROR) => numbers(&[socket.take_error().map_or(0, Errno::raw_os_error)]),
        (libc::SOL_SOCKET, libc::SO_TYPE) => numbers(&[socket.kind]),
        (libc::SOL_SOCKET, libc::SO_DOMAIN) => numbers(&[socket.family]),
        (libc::SOL_SOCKET, libc::SO_ACCEPTCONN) => numbers(&[socket.is_listening().into()]),
        (libc::SOL_SOCKET, libc::SO_PROTOCOL) if matches!(socket.family, libc::AF_INET | libc::AF_INET6) => {
            numbers(&[if socket.is_connectionless() { libc::IPPROTO_UDP } else { libc::IPPROTO_TCP }])
        }
        (libc::SOL_SOCKET, libc::SO_PEERCRED) => {
            let peer = call.kernel.process(socket.peer_owner.get()).filter(|peer| peer.root.is_some());
            let own = [rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw()];
            let [user, group] = peer.map_or(own, |peer| peer.user.get().effective());
            numbers(&[socket.peer_owner.get(), user as i32, group as i32])
        }
        (level, name) => socket.options.get(level, name),
    };
    write_sized(call, call.arguments[3], call.arguments[4], &value, false)?;
    DONE
}

async fn send_one(call: &Call<'_>, buffers: Buffers, flags: i32, address: u64, length: u64) -> Result<usize, Failure> {
    let (file, socket) = socket(call)?;
    if flags & (libc::MSG_OOB | libc::MSG_FASTOPEN) != 0 {
        return call.unhandled("urgent data or a fast open");
    }
    let to = if address == 0 || length as u32 == 0 { None } else { read_address(call, &socket, address, length)? };
    let to = to.map(|to| resolve(call, to)).transpose()?;
    send(call, &file, &buffers, flags, |bytes| socket.send(bytes, to.as_ref())).await
}

pub async fn send_to(call: &Call<'_>) -> Outcome {
    let [_, buffer, size, _, address, length] = call.arguments;
    returning(send_one(call, Buffers::one(buffer, size), call.int(3), address, length).await?)
}

/// Gives the call's result, and whether the message was cut.
async fn receive_one(
    call: &Call<'_>,
    buffers: Buffers,
    flags: i32,
    address: u64,
    length: u64,
) -> Result<(usize, bool), Failure> {
    let ((file, socket), has, mut done) = (socket(call)?, |flag| flags & flag != 0, 0);
    if has(libc::MSG_ERRQUEUE | libc::MSG_OOB) {
        return failing(if has(libc::MSG_OOB) { Errno::INVAL } else { Errno::AGAIN });
    }
    let wants_all = has(libc::MSG_WAITALL) && !has(libc::MSG_PEEK) && socket.kind == libc::SOCK_STREAM;
    loop {
        let receive = || socket.receive(buffers.len() - done, has(libc::MSG_PEEK));
        let Message { bytes, length: whole, from } =
            match call.block(&file, Direction::Read, !has(libc::MSG_DONTWAIT), receive).await {
                Err(_) if done > 0 => return Ok((done, false)),
                outcome => outcome?,
            };
        buffers.scatter(call, done, &bytes)?;
        done += bytes.len();
        if !wants_all || bytes.is_empty() || done == buffers.len() {
            write_address(call, &socket, from, address, length)?;
            return Ok((if has(libc::MSG_TRUNC) { whole } else { done }, whole > bytes.len()));
        }
    }
}

pub async fn receive_from(call: &Call<'_>) -> Outcome {
    let [_, buffer, size, _, address, length] = call.arguments;
    returning(receive_one(call, Buffers::one(buffer, size), call.int(3), address, length).await?.0)
}

/// Runs `transfer` on the header of `sendmsg` or `recvmsg`, or on each of those of their plural forms.
async fn for_each_message(call: &Call<'_>, transfer: impl AsyncFn(u64, i32) -> Result<usize, Failure>) -> Outcome {
    if matches!(call.number, Sysno::sendmsg | Sysno::recvmsg) {
        return returning(transfer(call.arguments[1], call.int(2)).await?);
    }
    let (count, mut flags) = (u64::from(call.arguments[2] as u32).min(1024), call.int(3));
    for index in 0..count {
        let address = call.arguments[1].wrapping_add(index * HEADER_STRIDE);
        match transfer(address, flags).await {
            Ok(length) => call.write(address + size_of::<Header>() as u64, &(length as u32))?,
            Err(failure) => return if index == 0 { Err(failure) } else { returning(index) },
        }
        if flags & libc::MSG_WAITFORONE != 0 {
            flags |= libc::MSG_DONTWAIT;
        }
    }
    returning(count)
}

pub async fn send_messages(call: &Call<'_>) -> Outcome {
    for_each_message(call, async |header, flags| {
        let [address, length, buffers, count, _, control_length, _]: Header = call.read(header)?;
        if control_length > 0 && socket(call)?.1.family == libc::AF_UNIX {
            return call.unhandled("descriptors or credentials");
        }
        send_one(call, Buffers::many(call, buffers, count)?, flags, address, length).await
    })
    .await
}

pub async fn receive_messages(call: &Call<'_>) -> Outcome {
    for_each_message(call, async |header, flags| {
        let [address, _, buffers, count, ..]: Header = call.read(header)?;
        let (length, is_cut) =
            receive_one(call, Buffers::many(call, buffers, count)?, flags, address, header + 8).await?;
        // No control data, and the flags.
        call.write(header + 40, &[0, 0, if is_cut { libc::MSG_TRUNC } else { 0 }])?;
        Ok(length)
    })
    .await
}
