//! Spares the parsing of JSON whose meaning this thread already knows.
//!
//! One version of an object goes to several watches and lists, and whoever wrote the JSON often has the object itself.

use std::{
    any::Any,
    cell::RefCell,
    sync::{Arc, Weak},
};

use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

/// Each text has one place, and takes it from whatever was there.
const PLACES: usize = 512;

/// Nothing is kept alive here. Memory that is freed late has left the processor's caches, which costs more than parsing.
type Value = Weak<dyn Any + Send + Sync>;

thread_local! {
    static KNOWN: RefCell<Vec<Option<(u128, Value)>>> = RefCell::new(vec![None; PLACES]);
}

fn note(digest: u128, value: Value) {
    KNOWN.with_borrow_mut(|known| known[digest as usize % PLACES] = Some((digest, value)));
}

/// `json` must be what `value` serialises to. It is known for as long as somebody holds it.
pub fn remember(json: &[u8], value: Value) {
    note(xxh3_128(json), value);
}

/// As [`serde_json::from_str`].
pub fn decode<T: DeserializeOwned + Any + Send + Sync>(json: &str) -> serde_json::Result<Arc<T>> {
    let digest = xxh3_128(json.as_bytes());
    let known = KNOWN.with_borrow(|known| {
        known[digest as usize % PLACES].as_ref().filter(|(other, _)| *other == digest)?.1.upgrade()?.downcast().ok()
    });
    if let Some(value) = known {
        return Ok(value);
    }
    let value = Arc::new(serde_json::from_str::<T>(json)?);
    note(digest, Arc::<T>::downgrade(&value));
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_text_as_the_same_type_is_not_parsed() {
        let written = Arc::new(vec![1_u8]);
        remember(b"[1]", Arc::<Vec<u8>>::downgrade(&written));
        assert!(Arc::ptr_eq(&decode("[1]").unwrap(), &written));
        assert_eq!(*decode::<(u64,)>("[1]").unwrap(), (1,));
        assert!(decode::<String>("[1]").is_err());
        for number in 0..4 * PLACES {
            assert_eq!(*decode::<usize>(&number.to_string()).unwrap(), number);
        }
    }
}
