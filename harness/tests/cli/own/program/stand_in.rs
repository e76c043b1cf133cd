//! This test binary as an operator, since a script cannot call the API server.

use std::time::Duration;

use k8s_openapi::{api::core::v1::ConfigMap, jiff::Timestamp};
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
};
use serde_json::json;

use crate::{Folder, own::MAP};

/// Its one scenario has [`operator`] as its operator. `operator` are more of that key's own.
pub fn with_stand_in(operator: &str, keys: &str) -> Folder {
    let (folder, program) = (Folder::new(), std::env::current_exe().unwrap());
    let command =
        json!([program, "--ignored", "--exact", "own::program::stand_in::operator", "--nocapture", "--quiet"]);
    let operator = format!("operator: {{command: {command}, passInterval: 1s, {operator}}}");
    folder.scenario("own", &format!("{operator}\ntimings: quick\nmanifests: [{MAP}]\nsettle: 30s\n{keys}"));
    folder
}

/// Copies the map's `key` to `seen`, and then to `done`. Its flaw is to take the first for proof of the second.
#[tokio::test]
#[ignore = "it is the program that other tests run"]
#[allow(clippy::disallowed_methods, reason = "a program finds its cluster and the time as any other does")]
async fn operator() {
    while std::env::var_os("SPINS").is_some() {
        std::thread::yield_now();
    }
    let maps = Api::<ConfigMap>::default_namespaced(Client::try_default().await.unwrap());
    let _port = std::net::TcpListener::bind("127.0.0.1:38417").unwrap();
    let mut has_told_age = false;
    loop {
        if let Ok(map) = maps.get("map").await {
            if !std::mem::replace(&mut has_told_age, true) {
                let age = Timestamp::now().duration_since(map.metadata.creation_timestamp.unwrap().0);
                println!("the map is {} minutes old", age.as_mins());
            }
            let data = map.data.unwrap();
            for field in ["seen", "done"].into_iter().filter(|_| data.get("seen") != data.get("key")) {
                let patch = Patch::Merge(json!({"data": {field: data["key"]}}));
                while maps.patch("map", &PatchParams::default(), &patch).await.is_err() {}
            }
        }
        tokio::time::sleep(Duration::from_millis(fastrand::u64(500..1000))).await;
    }
}
