//! `init` in the repository of an operator that is a script.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::Folder;

const CRD: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: dbs.a.io},
  spec: {group: a.io, scope: Namespaced, names: {kind: Db, plural: dbs}, versions: [{name: v1, served: true,
    storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}";
const INSTALL: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: manager}, spec: {
  selector: {matchLabels: {app: manager}}, template: {metadata: {labels: {app: manager}},
  spec: {containers: [{name: manager, image: manager}]}}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: manager},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin},
  subjects: [{kind: ServiceAccount, name: default, namespace: default}]}";
const SAMPLE: &str = "{apiVersion: a.io/v1, kind: Db, metadata: {name: db}, spec: {replicas: 3, version: '1.0'}}";
/// It follows `replicas`, and takes `version` only at first.
const OPERATOR: &str = r#"#!/usr/bin/python3
import json, os, ssl, time, urllib.request
account = "/var/run/secrets/kubernetes.io/serviceaccount/"
tls = ssl.create_default_context(cafile=account + "ca.crt")
def call(method, path, body=None):
    form = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": "Bearer " + open(account + "token").read(), "Content-Type": form}
    url = "https://" + os.environ["KUBERNETES_SERVICE_HOST"] + path
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers, method=method)
    try:
        return json.load(urllib.request.urlopen(request, context=tls))
    except OSError:
        return None
sets, labels = "/apis/apps/v1/namespaces/default/statefulsets", {"app": os.environ["APP"]}
while True:
    if db := call("GET", "/apis/a.io/v1/namespaces/default/dbs/db"):
        spec = {"replicas": db["spec"]["replicas"]}
        if not call("PATCH", sets + "/db", {"spec": spec}):
            owner = {"apiVersion": "a.io/v1", "kind": "Db", "name": "db", "uid": db["metadata"]["uid"]}
            pod = {"containers": [{"name": "db", "image": "db:" + db["spec"]["version"]}]}
            spec |= {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
            call("POST", sets, {"metadata": {"name": "db", "ownerReferences": [owner]}, "spec": spec})
    time.sleep(20)
"#;

#[test]
fn init_takes_further_keys_and_tells_what_each_edit_did() {
    let folder = Folder::new();
    folder.write("dist/install.yaml", &format!("{CRD}\n---\n{INSTALL}")).write("config/samples/db.yaml", SAMPLE);
    folder.write("bin/manager", OPERATOR).write("more.yaml", "operator: {env: {APP: db}}");
    fs::set_permissions(folder.path("bin/manager"), fs::Permissions::from_mode(0o755)).unwrap();
    assert!(folder.invoke("init", &[]).exits(2).stderr.contains("the operator got to work with none of those"));

    folder.invoke("init", &["--with", "more.yaml"]).exits(0);
    let written = fs::read_to_string(folder.path("scenarios/chaos.yaml")).unwrap();
    let learnt = ["APP: db", "statefulSet: db", "replicas adds 2 pods", "members: 3", "version fails same-end-state"];
    assert!(learnt.iter().all(|words| written.contains(words)), "{written}");
}
