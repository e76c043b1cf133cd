//! Reads every key that was ever written, as a new client would.

use std::time::Duration;

use shakedown_core::{
    ledger::{Key, Ledger},
    system::{RecordError, System},
};

use super::in_time;

const ROUNDS: u32 = 4;
const PAUSE: Duration = Duration::from_secs(5);
/// A round ends after this many reads in a row that no server answered.
const SILENCES: u32 = 3;

pub async fn fill(ledger: &mut Ledger, system: &dyn System) {
    for round in 0..ROUNDS {
        let unread: Vec<_> = ledger.writes.keys().filter(|key| !ledger.read_back.contains_key(key)).cloned().collect();
        if unread.is_empty() {
            return;
        }
        if round > 0 {
            tokio::time::sleep(PAUSE).await;
        }
        read(ledger, system, unread).await;
    }
}

/// With the operator paused, the Service may lead nowhere. A record that any member has was not destroyed.
pub async fn search_members(ledger: &mut Ledger, system: &dyn System) {
    for mut member in system.connect_to_members().await {
        let is_wanted = |key: &&Key| ledger.read_back.get(key).is_none_or(|found| !ledger.allows(key, found));
        for key in ledger.writes.keys().filter(is_wanted).cloned().collect::<Vec<_>>() {
            let Ok(found) = in_time(member.read(&key)).await else { break };
            ledger.read_back.insert(key, found);
        }
    }
}

async fn read(ledger: &mut Ledger, system: &dyn System, keys: Vec<Key>) {
    let (mut connection, mut silences) = (None, 0);
    for key in keys {
        let reading = async {
            let mut records = match connection.take() {
                Some(records) => records,
                None => system.connect().await?,
            };
            Ok((records.read(&key).await?, records))
        };
        match in_time(reading).await {
            Ok((found, records)) => {
                (connection, silences) = (Some(records), 0);
                ledger.read_back.insert(key, found);
            }
            Err(error) => {
                silences = if matches!(error, RecordError::Unanswered(_)) { silences + 1 } else { 0 };
                ledger.read_error = Some(error.to_string());
                if silences == SILENCES {
                    return;
                }
            }
        }
    }
}
