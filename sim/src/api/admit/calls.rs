//! Calls to webhooks that are on their way, and the answers that wait for their writes.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use k8s_openapi::api::admissionregistration::v1::WebhookClientConfig;
use serde_json::Value;
use shakedown_ports::Timestamp;

use crate::api::{ApiError, Result, rbac::User};

/// A controller makes its write again at once. An answer that is older was for one that it no longer wants.
const SHELF_LIFE: Duration = Duration::from_secs(1);

/// Whose write the server is working on.
#[derive(Clone, Default)]
pub enum Caller {
    /// Its own, which nothing has a say in.
    #[default]
    Itself,
    /// That of the actor with this name.
    Component(&'static str),
    /// That of a call with this number. With no user, it is the administrator's.
    Client(u64, Option<Arc<User>>),
}

impl Caller {
    /// `None` may do anything.
    pub fn user(&self) -> Option<&User> {
        if let Self::Client(_, user) = self { user.as_deref() } else { None }
    }

    /// The number of its call, if it is a client.
    pub fn client(&self) -> Option<u64> {
        if let Self::Client(number, _) = self { Some(*number) } else { None }
    }

    pub(super) fn user_info(&self) -> User {
        match self {
            Self::Component("scheduler") => User::impersonated("system:kube-scheduler", Vec::new()),
            Self::Component("kubelet") => User::impersonated("system:node:kubelet", vec!["system:nodes".into()]),
            Self::Component(name) => {
                User::impersonated(&format!("system:serviceaccount:kube-system:{name}"), Vec::new())
            }
            _ => self.user().cloned().unwrap_or_else(User::administrator),
        }
    }
}

/// Tells a write from others, however often it is made again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WriteId {
    /// The number of its call, if it has one.
    pub client: Option<u64>,
    pub what: String,
}

/// A write, and which of its calls to webhooks this is.
#[derive(Clone, Debug)]
pub struct Ticket(WriteId, usize);

/// The body of the response, or why there is none.
pub type WebhookAnswer = std::result::Result<Value, String>;

pub struct WebhookCall {
    pub ticket: Ticket,
    pub webhook: String,
    pub client: WebhookClientConfig,
    pub timeout: Duration,
    pub review: Value,
}

#[derive(Default)]
pub struct WebhookCalls {
    /// The answers so far to each write's calls, and when the last came. `None` is on its way.
    writes: BTreeMap<WriteId, (Vec<Option<WebhookAnswer>>, Timestamp)>,
    outbox: Vec<WebhookCall>,
    /// How many clients' calls and how many reviews there have been.
    clients: u64,
    reviews: u64,
}

impl WebhookCalls {
    pub fn next_client(&mut self) -> u64 {
        self.clients += 1;
        self.clients
    }

    /// For a review.
    pub fn next_uid(&mut self) -> String {
        self.reviews += 1;
        format!("00000000-0000-4000-b000-{:012x}", self.reviews)
    }

    pub fn take_outbox(&mut self) -> Vec<WebhookCall> {
        std::mem::take(&mut self.outbox)
    }

    pub fn answer(&mut self, Ticket(write, at): Ticket, answer: WebhookAnswer, now: Timestamp) {
        if let Some((answers, last)) = self.writes.get_mut(&write).filter(|(answers, _)| at < answers.len()) {
            (answers[at], *last) = (Some(answer), now);
        }
    }

    pub fn forget_client(&mut self, number: u64) {
        self.writes.retain(|write, _| write.client != Some(number));
    }

    pub(super) fn forget(&mut self, write: &WriteId) {
        self.writes.remove(write);
    }

    /// The answer to the write's call with this number. The error makes the write start again later.
    pub(in crate::api) fn ask(
        &mut self,
        write: &WriteId,
        at: usize,
        now: Timestamp,
        call: impl FnOnce(Ticket) -> WebhookCall,
    ) -> Result<WebhookAnswer> {
        self.writes.retain(|write, (answers, last)| {
            write.client.is_some() || answers.last() == Some(&None) || now < *last + SHELF_LIFE
        });
        let (answers, _) = self.writes.entry(write.clone()).or_insert((Vec::new(), now));
        if at >= answers.len() {
            answers.push(None);
            self.outbox.push(call(Ticket(write.clone(), at)));
        }
        answers.get(at).cloned().flatten().ok_or_else(|| ApiError::new(503, "", "a webhook has yet to answer"))
    }
}
