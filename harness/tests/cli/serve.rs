//! `shakedown serve`. `.ci/kubectl` puts the real kubectl to it.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    process::{Child, Stdio},
};

use k8s_openapi::api::core::v1::{Node, Pod};
use kube::{Api, Client, Config, config::Kubeconfig};

use crate::{Folder, Outcome, SMALL};

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn serve(folder: &Folder, args: &[&str]) -> Server {
    let mut command = folder.shakedown("serve", &[&["scenarios", "--kubeconfig", "config"], args].concat());
    let (mut server, mut line) =
        (Server(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()), String::new());
    BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(line.starts_with("serving on https://127.0.0.1:"), "{line}");
    server
}

async fn client(folder: &Folder, edit: impl FnOnce(&mut Config)) -> Client {
    let file = Kubeconfig::read_from(folder.path("config")).unwrap();
    let mut config = Config::from_custom_kubeconfig(file, &Default::default()).await.unwrap();
    config.proxy_url = None;
    edit(&mut config);
    config.try_into().unwrap()
}

fn code<T: std::fmt::Debug>(outcome: kube::Result<T>) -> u16 {
    if let Err(kube::Error::Api(status)) = outcome { status.code } else { 0 }
}

#[tokio::test]
async fn an_empty_cluster_is_served_to_those_who_have_the_token() {
    let folder = Folder::new();
    let _server = serve(folder.scenario("empty", "nodes: 2"), &[]);
    assert_eq!(fs::metadata(folder.path("config")).unwrap().permissions().mode() & 0o077, 0);
    let nodes = Api::<Node>::all(client(&folder, |_| ()).await);
    assert_eq!(nodes.list(&Default::default()).await.unwrap().items.len(), 3);
    nodes.cordon("node-2").await.unwrap();
    for token in [None, Some("0".repeat(32).into())] {
        let stranger = client(&folder, |config| config.auth_info.token = token).await;
        assert_eq!(code(Api::<Node>::all(stranger).get("node-1").await), 401);
    }
}

#[tokio::test]
async fn a_frozen_cluster_shows_that_instant_and_takes_no_writes() {
    let folder = Folder::new();
    folder.scenario("cordon", &format!("{SMALL}steps: [{{at: 5s, cordon: {{node: node-1, for: 1s}}}}]"));
    for (at, is_cordoned) in [("4999ms", None), ("5999ms", Some(true)), ("2h", None)] {
        let _server = serve(&folder, &["--at", at]);
        let client = client(&folder, |_| ()).await;
        assert_eq!(code(Api::<Pod>::namespaced(client.clone(), "minio").delete("any", &Default::default()).await), 403);
        assert_eq!(Api::<Node>::all(client).get("node-1").await.unwrap().spec.unwrap().unschedulable, is_cordoned);
    }
}

#[tokio::test]
async fn a_frozen_cluster_answers_reviews_whatever_the_case_of_the_scheme() {
    let folder = Folder::new();
    let _server = serve(folder.scenario("empty", ""), &["--at", "1s"]);
    let file = Kubeconfig::read_from(folder.path("config")).unwrap();
    let token = serde_json::to_value(&file).unwrap()["users"][0]["user"]["token"].take();
    let client = client(&folder, |config| config.auth_info.token = None).await;
    let review = http::Request::post("/apis/authentication.k8s.io/v1/selfsubjectreviews")
        .header("Authorization", format!("bearer {}", token.as_str().unwrap()))
        .header("Content-Type", "application/json");
    assert!(client.request_text(review.body(b"{}".into()).unwrap()).await.unwrap().contains("userInfo"));
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[tokio::test]
async fn a_program_is_frozen_with_its_cluster() {
    let folder = Folder::new();
    folder.scenario("own", "operator: {command: [sh, -c, 'while :; do date +%M >minute; sleep 60; done']}");
    let _server = serve(&folder, &["--at", "42m30s"]);
    assert!(Api::<Node>::all(client(&folder, |_| ()).await).get("node-1").await.is_ok());
    assert_eq!(fs::read_to_string(folder.path("minute")).unwrap(), "42\n");
}

#[test]
fn a_file_of_the_user_s_is_never_overwritten() {
    let folder = Folder::new();
    folder.scenario("empty", "").write("config", "clusters: [{name: production}]");
    let outcome = Outcome::from(folder.shakedown("serve", &["scenarios", "--kubeconfig", "config"]).output().unwrap());
    assert!(outcome.exits(2).stderr.contains("Shakedown did not write it"));
    assert_eq!(fs::read_to_string(folder.path("config")).unwrap(), "clusters: [{name: production}]");
}
