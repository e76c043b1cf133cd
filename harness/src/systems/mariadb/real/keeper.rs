//! The first process of a member's pod, in the place of the upstream operator's agent. It starts the server when
//! there is a cluster to join or it is told to start one, and remembers the last primary component.

use std::{net::IpAddr, path::Path, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::{Value, json};
use shakedown_ports::galera::{self, Membership, Role, Status, ViewId};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    mariadbd::{self, MEMBERSHIP_FILE, Mariadbd, Reading, SOCKET},
    wire::{Look, PEERS_SERVICE, Request, Rows},
};
use crate::{
    pod::{self, Child, Invocation, Result, rpc},
    sql::{self, Sql},
};

const READING_INTERVAL: Duration = Duration::from_millis(300);
const SEARCH_INTERVAL: Duration = Duration::from_secs(1);
/// Galera looks only for the addresses that it knew. After this long beside a cluster that it has not found, a
/// server is started again.
const ASTRAY_FOR: Duration = Duration::from_secs(15);
/// Galera counts components afresh after a full stop, so a view's high bits count those stops.
const GENERATION: u64 = 1 << 32;

#[derive(Default)]
struct Keeper {
    look: Mutex<Look>,
    /// Its server runs.
    is_up: Mutex<bool>,
    /// It has been told to start a cluster, whose views come after this one.
    order: Mutex<Option<ViewId>>,
}

pub async fn run(Invocation { arguments, stop }: Invocation) -> Result<()> {
    let keeper = Arc::<Keeper>::default();
    *keeper.look.lock() =
        Look { name: pod::name()?, membership: pod::load(Path::new(MEMBERSHIP_FILE)), ..Look::default() };
    let answer = {
        let keeper = keeper.clone();
        move |request| keeper.clone().answer(request)
    };
    tokio::select! {
        outcome = keeper.keep(Mariadbd::configure(arguments).await?, &stop) => outcome,
        Err(error) = rpc::serve(answer) => Err(error.into()),
    }
}

async fn peers() -> Vec<(IpAddr, Look)> {
    rpc::poll(PEERS_SERVICE, &Request::Look).await
}

async fn synced_peers() -> Vec<(IpAddr, Look)> {
    peers().await.into_iter().filter(|(_, look)| look.role == Some(Role::Synced)).collect()
}

fn last_view<'a>(looks: impl Iterator<Item = &'a (IpAddr, Look)>) -> ViewId {
    looks.filter_map(|(_, look)| Some(look.membership?.view)).max().unwrap_or_default()
}

impl Keeper {
    async fn keep(&self, mariadbd: Mariadbd, stop: &CancellationToken) -> Result<()> {
        while let Some((mut server, generation)) = stop.run_until_cancelled(self.start(&mariadbd)).await.transpose()? {
            *self.is_up.lock() = true;
            tokio::select! {
                status = server.wait() => tracing::warn!(status = %status?, "the server ended"),
                () = self.follow(generation) => server.kill().await?,
                () = stop.cancelled() => {
                    self.take_leave(generation).await;
                    return server.stop().await;
                }
            }
            *self.is_up.lock() = false;
            self.publish(None, Vec::new());
        }
        Ok(())
    }

    async fn start(&self, mariadbd: &Mariadbd) -> Result<(Child, u64)> {
        let position = mariadbd.position().await?;
        self.look.lock().position = position.as_ref().map(|it| it.seqno);
        self.publish(Some(Role::NonPrimary), Vec::new());
        loop {
            let cluster = synced_peers().await;
            if let Some(after) = { self.order.lock().take() } {
                return Ok((mariadbd.bootstrap(position.as_ref()).await?, after.0 / GENERATION + 1));
            }
            if let Some(furthest) = cluster.iter().filter_map(|(_, look)| look.position).max() {
                self.publish(Some(Role::Joining), Vec::new());
                let addresses: Vec<_> = cluster.iter().map(|(address, _)| *address).collect();
                let server = mariadbd.join(position.as_ref(), furthest, &addresses)?;
                return Ok((server, last_view(cluster.iter()).0 / GENERATION));
            }
            sleep(SEARCH_INTERVAL).await;
        }
    }

    /// Returns when the server has gone astray.
    async fn follow(&self, generation: u64) {
        let (mut connection, mut last_well, mut has_table) = (None, Instant::now(), false);
        loop {
            sleep(READING_INTERVAL).await;
            let Some(sql) = &mut connection else {
                connection = Sql::local(SOCKET).await.ok();
                continue;
            };
            let Ok(reading @ Reading { role, .. }) = mariadbd::read(sql).await else {
                connection = None;
                continue;
            };
            if role == Role::Synced && !has_table {
                has_table = sql.fetch("").await.is_ok() || sql.execute(&sql::schema()).await.is_ok();
                continue;
            }
            self.record(reading, generation);
            if role != Role::NonPrimary || synced_peers().await.is_empty() {
                last_well = Instant::now();
            } else if last_well.elapsed() > ASTRAY_FOR {
                return;
            }
        }
    }

    /// The server is read once more, since a peer may have left since the last reading.
    async fn take_leave(&self, generation: u64) {
        let last = async { mariadbd::read(&mut Sql::local(SOCKET).await?).await };
        if let Ok(Ok(reading)) = timeout(rpc::QUICK, last).await {
            self.record(reading, generation);
        }
        let look = self.look.lock().clone();
        self.remember(look.membership.map(|it| Membership { left: it.left || !look.component.is_empty(), ..it }));
        self.publish(None, Vec::new());
    }

    fn record(&self, Reading { role, configuration, component, size, position }: Reading, generation: u64) {
        if role != Role::NonPrimary {
            let view = ViewId(generation * GENERATION + configuration);
            self.remember(Some(Membership { view, size, synced: role == Role::Synced, left: false }));
        }
        self.look.lock().position = position;
        self.publish(Some(role), component);
    }

    fn publish(&self, role: Option<Role>, component: Vec<String>) {
        let mut look = self.look.lock();
        (look.role, look.component) = (role, component);
        pod::set_probe("readiness", role == Some(Role::Synced));
    }

    fn remember(&self, membership: Option<Membership>) {
        if std::mem::replace(&mut self.look.lock().membership, membership) != membership {
            pod::save(Path::new(MEMBERSHIP_FILE), &membership)
                .unwrap_or_else(|error| tracing::warn!(%error, "cannot save"));
        }
    }

    async fn answer(self: Arc<Self>, request: Request) -> Value {
        match request {
            Request::Look => json!(*self.look.lock()),
            Request::Rows => {
                let rows = timeout(rpc::QUICK / 2, rows()).await.ok().and_then(sql::Result::ok);
                json!((&*self.look.lock(), rows))
            }
            Request::Status => json!(self.status().await.map(|(status, _)| status)),
            Request::Bootstrap(seen) => json!(self.bootstrap(&seen).await),
        }
    }

    /// Outside a primary component, its peers are those whose keepers answer. They are given too.
    async fn status(&self) -> galera::Result<(Status, Vec<(IpAddr, Look)>)> {
        let is_alone = self.look.lock().component.is_empty();
        let reached = if is_alone { peers().await } else { Vec::new() };
        let Look { name, role, component, position, membership } = self.look.lock().clone();
        let answering = reached.iter().filter(|(_, look)| look.role.is_some()).map(|(_, look)| look.name.clone());
        let mut peers: Vec<_> = component.into_iter().chain(answering).chain([name]).collect();
        peers.sort();
        peers.dedup();
        Ok((Status { role: role.ok_or(galera::Error::NotReady)?, peers, position, membership }, reached))
    }

    async fn bootstrap(&self, seen: &Status) -> galera::Result<()> {
        let (status, reached) = self.status().await?;
        let is_in_one = |role: Option<Role>| role.is_some_and(|role| role != Role::NonPrimary);
        if status != *seen || is_in_one(Some(status.role)) || reached.iter().any(|(_, look)| is_in_one(look.role)) {
            return Err(galera::Error::Changed);
        }
        self.publish(Some(Role::Joining), Vec::new());
        if *self.is_up.lock() {
            return Ok(Sql::local(SOCKET)
                .await?
                .execute("SET GLOBAL wsrep_provider_options = 'pc.bootstrap=YES'")
                .await?);
        }
        *self.order.lock() = Some(last_view(reached.iter()));
        Ok(())
    }
}

/// A server outside the primary component refuses any but a dirty read.
async fn rows() -> sql::Result<Rows> {
    let rows = Sql::local(SOCKET).await?.rows("SET wsrep_dirty_reads = ON; SELECT k, v FROM shakedown.records").await?;
    Ok(rows.iter().map(|row| (row.text("k"), row.text("v"))).collect())
}
