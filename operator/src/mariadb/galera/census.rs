//! How many members the StatefulSet should have, where the resource asks for fewer than there have been.

use kube::ResourceExt;
use shakedown_ports::galera::Role;

use super::recovery::{self, Recovery, Wait};
use crate::{
    kubernetes::{is_terminating, name_of},
    mariadb::{
        Routine,
        error::Result,
        objects::{member_name, ordinal_of, span_of},
        resource::MariaDb,
    },
};

/// Each count runs from ordinal 0 to the last member that it applies to.
#[derive(Clone, Copy, Debug)]
pub struct Census {
    pub wanted: u16,
    /// They have pods that are not terminating.
    pub running: u16,
    pub with_claims: u16,
    /// The lowest ordinal among those that run and serve.
    pub first_synced: Option<u16>,
    /// There is an outage, and the wanted members all answer but cannot rule out later writes.
    pub awaits_retired: bool,
}

impl Routine {
    pub(in crate::mariadb) async fn members_to_run(&self, resource: &MariaDb) -> Result<u16> {
        let wanted = resource.spec.replicas;
        let sizing = self.guards.iter().find_map(|(name, guard)| Some((name, guard.sizing()?)));
        let Some((guard, choose)) = sizing else { return Ok(wanted) };
        let with_claims = span_of(self.claims.list().iter().map(AsRef::as_ref));
        if with_claims.max(span_of(self.pods.list().iter().map(AsRef::as_ref))) <= wanted {
            return Ok(wanted);
        }
        let listed = self.live_pods().await?;
        let pods = || listed.iter().filter(|pod| !is_terminating(*pod));
        let (reports, running) = (self.ask(pods()).await, span_of(pods()));
        let synced = pods().filter(|pod| reports.get(&pod.name_any()).is_some_and(|it| it.role == Role::Synced));
        let members = choose(&Census {
            wanted,
            running,
            with_claims,
            first_synced: synced.filter_map(|pod| ordinal_of(name_of(pod))).min(),
            awaits_retired: resource.conditions().has_outage()
                && (0..wanted).all(|ordinal| reports.contains_key(&member_name(ordinal)))
                && recovery::plan(&reports, running) == Recovery::Wait(Wait::Absentees),
        });
        if members != wanted {
            guard.acted();
        }
        Ok(members)
    }
}
