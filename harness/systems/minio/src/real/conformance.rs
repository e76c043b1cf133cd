//! Holds the model of MinIO to six real servers.

use shakedown_conformance::{
    ConformanceTest, Container, Identity, MemberFault::*, Subject, attempt, run_on_both, wait_until,
};
use shakedown_kind::pod::PortForwarder;
use shakedown_minio_controller::port::{Connection, DriveState, HealthCheck, Object};
use shakedown_ports::{Clock, network::Caller};
use tokio::net::TcpStream;

use super::{IMAGE, wire::SignedConnection};
use crate::{BUCKET, NEW, SERVERS, Servers, manifests::credentials, member_name, simulated::Simulated};

fn subject() -> Subject {
    let (keys, on) = (credentials(), || "1".to_owned());
    let container = |slot| Container {
        host: member_name(slot),
        aliases: vec![format!("{}.peers", member_name(slot))],
        command: format!("minio server 'http://{NEW}-{{0...5}}.peers/data'"),
        variables: vec![
            ("MINIO_ROOT_USER", keys.access_key.clone()),
            ("MINIO_ROOT_PASSWORD", keys.secret_key.clone()),
            ("MINIO_CI_CD", on()),
            ("MINIO_UPDATE", "off".into()),
        ],
        volume: "/data",
    };
    let containers = (0..SERVERS).map(container).collect();
    Subject {
        system: "minio: {start: distributed}",
        system_type: crate::TYPE,
        set: NEW,
        members: SERVERS,
        image: IMAGE,
        containers,
    }
}

async fn connect(exam: &ConformanceTest, slot: usize) -> Option<Box<dyn Connection>> {
    let (address, keys) = (exam.address(slot, 9000).await, credentials());
    if let Some(simulator) = &exam.simulator {
        return attempt(Simulated::new(simulator).port(Caller::Client).connect(&address, Some(&keys))).await;
    }
    let stream = attempt(TcpStream::connect(Identity.door(Caller::Client, &address).await.ok()?)).await?;
    let clock = Clock::starting_at(shakedown_kind::pod::now());
    Some(Box::new(attempt(SignedConnection::open(Box::new(stream), Some(&keys), clock)).await?))
}

async fn put(exam: &ConformanceTest, slot: usize, key: &str) -> bool {
    let object = Object { bytes: key.to_owned().into(), ..Object::default() };
    async { attempt(connect(exam, slot).await?.put(BUCKET, key, object)).await }.await.is_some()
}

async fn reads(exam: &ConformanceTest, slot: usize, key: &str) -> bool {
    let object = async { attempt(connect(exam, slot).await?.get(BUCKET, key)).await? }.await;
    object.is_some_and(|object| object.bytes == key)
}

/// What the server in this slot says, and whether the object `kept` can be read through it.
async fn state(exam: &ConformanceTest, slot: usize, kept: &str) -> String {
    let health = async |check| attempt(connect(exam, slot).await?.health(check)).await;
    let (cluster, maintenance) = (health(HealthCheck::Cluster).await, health(HealthCheck::Maintenance).await);
    let (reads, writes) = (reads(exam, slot, kept).await, put(exam, slot, &exam.probe()).await);
    format!("cluster check {cluster:?}, maintenance check {maintenance:?}, reads {reads}, writes {writes}")
}

async fn online(exam: &ConformanceTest) -> usize {
    let drives = async { attempt(connect(exam, 0).await?.drives()).await }.await;
    drives.into_iter().flatten().filter(|drive| *drive == DriveState::Online).count()
}

#[test]
#[ignore = "needs Docker: .ci/conformance-models runs it"]
fn minio_loses_quorum_and_keeps_objects_as_its_model_does() {
    run_on_both(&subject(), async |exam| {
        wait_until("every drive", async || online(exam).await == SERVERS).await;
        wait_until("a bucket", async || {
            async { attempt(connect(exam, 0).await?.ensure_bucket(BUCKET)).await }.await.is_some()
        })
        .await;
        wait_until("a write", async || put(exam, 0, "first").await).await;
        let first = async || state(exam, 0, "first").await;

        exam.strike([5], Crash).await;
        exam.ask("five of six drives", first).await;
        exam.strike([4], Crash).await;
        exam.ask("four of six drives", first).await;
        exam.strike([3], Crash).await;
        exam.ask("three of six drives", first).await;
        exam.strike([2], Crash).await;
        exam.ask("two of six drives", first).await;
        exam.strike(2..6, Start).await;
        exam.ask("all have returned", async || format!("{} online, {}", online(exam).await, first().await)).await;

        exam.strike([4, 5], Isolate).await;
        exam.ask("two are cut off, as the rest see it", first).await;
        exam.strike([4, 5], Reconnect).await;
        // One at a time. Of two that return blank together, one can go on taking the other for unwell.
        for slot in [0, 1] {
            exam.strike([slot], Wipe).await;
            exam.strike([slot], Start).await;
            exam.ask("a wiped drive has healed", async || format!("{} online", online(exam).await)).await;
        }
        exam.strike(3..6, Crash).await;
        exam.ask("only those two and one other are left", first).await;
        exam.strike([2], Wipe).await;
        exam.strike([2], Start).await;
        exam.ask("and that other is wiped too", async || format!("reads {}", reads(exam, 0, "first").await)).await;
    });
}
