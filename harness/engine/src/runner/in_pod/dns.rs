//! The cluster's DNS server, for a sandboxed program. It knows no name outside the cluster.

use std::io;

use k8s_openapi::api::core::v1::{Namespace, Service};
use shakedown_sandbox::Stream;
use shakedown_sim::{CLUSTER_DOMAIN, DnsRecord, Simulator};
use simple_dns::{
    CLASS, Name, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE,
    rdata::{RData, SRV},
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const SECONDS_TO_LIVE: u32 = 30;
/// Unless the question allows more.
const LARGEST_DATAGRAM: usize = 512;

/// Is told of each name that does not exist.
type Tell<'a> = dyn Fn(String) + Sync + 'a;

/// For a datagram. `None` if it holds no question.
pub fn answer(simulator: &Simulator, tell: &Tell<'_>, query: &[u8]) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let room = query.opt().map_or(LARGEST_DATAGRAM, |options| options.udp_packet_size.into());
    let mut reply = reply(simulator, tell, &query)?;
    if reply.build_bytes_vec_compressed().ok()?.len() > room {
        reply.answers.clear();
        reply.set_flags(PacketFlag::TRUNCATION);
    }
    reply.build_bytes_vec_compressed().ok()
}

/// For a connection, on which each message has its length before it.
pub async fn serve(simulator: &Simulator, tell: &Tell<'_>, mut stream: Stream) -> io::Result<()> {
    loop {
        let mut query = vec![0; stream.read_u16().await?.into()];
        stream.read_exact(&mut query).await?;
        let reply = Packet::parse(&query).ok().and_then(|query| reply(simulator, tell, &query));
        let reply =
            reply.and_then(|reply| reply.build_bytes_vec_compressed().ok()).ok_or(io::ErrorKind::InvalidData)?;
        tokio::time::sleep(simulator.latency()).await;
        stream.write_u16(reply.len().try_into().map_err(io::Error::other)?).await?;
        stream.write_all(&reply).await?;
    }
}

fn reply(simulator: &Simulator, tell: &Tell<'_>, query: &Packet) -> Option<Packet<'static>> {
    let (question, mut reply) = (query.questions.first()?.clone().into_owned(), Packet::new_reply(query.id()));
    reply.set_flags(PacketFlag::AUTHORITATIVE_ANSWER | PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    let (mut name, asked) = (question.qname.clone(), question.qname.to_string().to_lowercase());
    let mut records = simulator.look_up(&asked);
    if let [DnsRecord::Alias(target)] = &records[..] {
        let target = Name::new_unchecked(target).into_owned();
        reply.answers.push(ResourceRecord::new(name, CLASS::IN, SECONDS_TO_LIVE, RData::CNAME(target.clone().into())));
        (records, name) = (simulator.look_up(&target.to_string()), target);
    }
    if records.is_empty() {
        *reply.rcode_mut() = RCODE::NameError;
        if is_meant(simulator, &asked) {
            tell(format!("the name {asked}"));
        }
    }
    let data = records.iter().filter_map(|record| match (record, question.qtype) {
        (DnsRecord::Address(address), QTYPE::TYPE(TYPE::A) | QTYPE::ANY) => Some(RData::A((*address).into())),
        (DnsRecord::Port(port, target), QTYPE::TYPE(TYPE::SRV) | QTYPE::ANY) => Some(RData::SRV(SRV {
            priority: 0,
            weight: 100,
            port: *port,
            target: Name::new_unchecked(target).into_owned(),
        })),
        _ => None,
    });
    reply.answers.extend(data.map(|data| ResourceRecord::new(name.clone(), CLASS::IN, SECONDS_TO_LIVE, data)));
    reply.questions.push(question);
    Some(reply)
}

/// A resolver tries each name under every domain of its search list. Most of what that makes, nobody meant.
fn is_meant(simulator: &Simulator, name: &str) -> bool {
    let Some(start) = name.strip_suffix(CLUSTER_DOMAIN) else { return !name.ends_with(".arpa") };
    let has_namespace = |name| simulator.object::<Namespace>("", name).is_some();
    match start.split_terminator('.').collect::<Vec<_>>()[..] {
        [_, namespace, "svc"] => has_namespace(namespace),
        [_, service, namespace, "svc"] => simulator.object::<Service>(namespace, service).is_some(),
        _ => false,
    }
}
