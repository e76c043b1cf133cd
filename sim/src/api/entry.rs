//! One version of an object, with what has been worked out about it.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::Method;
use parking_lot::Mutex;
use shakedown_ports::decoded;

use super::{Object, Part, Resource, Stored};

/// How many writes that changed nothing are remembered.
const IDLE_WRITES: usize = 4;

pub struct Entry {
    pub object: Stored,
    json: OnceLock<Bytes>,
    idle_writes: Mutex<Vec<Write>>,
}

/// All that decides whether a write changes one version of an object.
pub struct Write {
    /// It is replaced when its CRD changes.
    pub resource: Arc<Resource>,
    pub part: Part,
    pub method: Method,
    pub media_type: String,
    pub body: Bytes,
    /// Who applies, if this is an apply. Whether it is forced is of no account when nothing changes.
    pub applier: Option<String>,
    pub validation: Validation,
}

/// What becomes of a write's unknown fields, beyond being dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Validation {
    Ignore,
    Warn,
    Strict,
}

impl Write {
    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.resource, &other.resource)
            && (&self.applier, self.validation) == (&other.applier, other.validation)
            && (self.part, &self.method, &self.media_type, &self.body)
                == (other.part, &other.method, &other.media_type, &other.body)
    }
}

impl Entry {
    pub fn new(object: Stored) -> Arc<Self> {
        Arc::new(Self { object, json: OnceLock::new(), idle_writes: Mutex::default() })
    }

    pub fn json(&self) -> &Bytes {
        self.json.get_or_init(|| {
            let json = self.object.to_json();
            decoded::remember(&json, Arc::<dyn Object>::downgrade(&self.object));
            json.into()
        })
    }

    /// Whether this very write has already been accepted and changed nothing. Controllers send such writes on
    /// every reconcile.
    pub fn is_unmoved_by(&self, write: &Write) -> bool {
        self.idle_writes.lock().iter().any(|known| known.is(write))
    }

    pub fn note_unmoved_by(&self, write: Write) {
        // Its warnings have to be worked out each time.
        if write.validation == Validation::Warn {
            return;
        }
        let mut known = self.idle_writes.lock();
        known.truncate(IDLE_WRITES - 1);
        known.insert(0, write);
    }
}
