//! A program that runs as the pods of its Deployment.

use super::*;

/// It serves a probe and a webhook, and takes a Lease whenever that has stood still for five seconds.
pub(super) const OPERATOR: &str = r#"
import base64, http.server, json, os, signal, ssl, sys, threading, time, urllib.request
account = "/var/run/secrets/kubernetes.io/serviceaccount/"
tls, me = ssl.create_default_context(cafile=account + "ca.crt"), os.environ["POD"]
def call(method, path, body=None):
    url = "https://" + os.environ["KUBERNETES_SERVICE_HOST"] + path
    headers = {"Authorization": "Bearer " + open(account + "token").read(), "Content-Type": "application/json"}
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers, method=method)
    return json.load(urllib.request.urlopen(request, context=tls, timeout=2))
class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_): pass
    def answer(self, status, body=b""):
        self.send_response(status); self.send_header("Content-Length", len(body)); self.end_headers(); self.wfile.write(body)
    def do_GET(self): self.answer(500 if "sick" in sys.argv else 200)
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        patch = base64.b64encode(json.dumps([{"op": "add", "path": "/data", "value": {"by": "hook"}}]).encode()).decode()
        review["response"] = {"uid": review.pop("request")["uid"], "allowed": True, "patchType": "JSONPatch", "patch": patch}
        self.answer(200, json.dumps(review).encode())
probes, hooks = (http.server.HTTPServer(("", port), Handler) for port in (8081, 9443))
serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
serving.load_cert_chain("/tmp/certs/tls.crt", "/tmp/certs/tls.key")
hooks.socket = serving.wrap_socket(hooks.socket, server_side=True)
for server in (probes, hooks): threading.Thread(target=server.serve_forever, args=(60,), daemon=True).start()
signal.signal(signal.SIGTERM, lambda *_: (print("told to stop", flush=True), os._exit(0)))
print("args", *sys.argv[1:], open(account + "namespace").read(), os.environ["MEMORY"], open("/etc/op/key").read(), flush=True)
path, seen, since = "/apis/coordination.k8s.io/v1/namespaces/ops/leases/op", None, time.time()
while True:
    try:
        lease = call("GET", path)
        if lease["metadata"]["resourceVersion"] != seen: seen, since = lease["metadata"]["resourceVersion"], time.time()
        holder = lease["spec"].get("holderIdentity")
        if holder in (None, me) or time.time() - since > 5:
            lease["spec"] = {"holderIdentity": me, "leaseTransitions": int(time.time()) % 9999}
            call("PUT", path, lease)
            if holder != me: print("leads", flush=True)
    except OSError: pass
    time.sleep(2)
"#;

pub(super) const INSTALL: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: ops}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: op, namespace: ops}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: op, namespace: ops}, data: {key: mounted}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: op, namespace: ops}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: op, namespace: ops},
 roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: ServiceAccount, name: op}]}
---
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: op, namespace: ops}, spec: {selfSigned: {}}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: op, namespace: ops},
 spec: {secretName: certs, dnsNames: [op.ops.svc], issuerRef: {name: op}}}
---
{apiVersion: v1, kind: Service, metadata: {name: op, namespace: ops}, spec: {selector: {app: op}, ports: [{port: 443, targetPort: 9443}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: op, namespace: ops}
spec:
  replicas: 2
  selector: {matchLabels: {app: op}}
  template:
    metadata: {labels: {app: op}}
    spec:
      serviceAccountName: op
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: op}}}
      containers:
        - name: op
          image: op:1
          command: [/op, first]
          args: [$(WORD)]
          env:
            - {name: WORD, value: second}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
          resources: {limits: {memory: 1Gi}}
          readinessProbe: {httpGet: {port: 8081}, periodSeconds: 2}
          livenessProbe: {httpGet: {port: 8081}, periodSeconds: 10}
          volumeMounts: [{name: certs, mountPath: /tmp/certs}, {name: config, mountPath: /etc/op}]
      volumes: [{name: certs, secret: {secretName: certs}}, {name: config, configMap: {name: op}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: op, annotations: {cert-manager.io/inject-ca-from: ops/op}}
webhooks:
  - name: op.example.com
    sideEffects: None
    admissionReviewVersions: [v1]
    timeoutSeconds: 2
    clientConfig: {service: {name: op, namespace: ops}}
    objectSelector: {matchLabels: {hooked: 'true'}}
    rules: [{operations: [CREATE, UPDATE], apiGroups: [''], apiVersions: [v1], resources: [configmaps]}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: sample, labels: {hooked: 'true'}}}
";

fn installed(install: &str, steps: &str) -> Folder {
    operated("command: [python3, op.py], deployment: {name: op}", install, steps)
}

fn operated(operator: &str, install: &str, steps: &str) -> Folder {
    let folder = Folder::new();
    let keys = format!(
        "operator: {{{operator}, passInterval: 1s}}
manifests: [../install.yaml]\ntimings: quick\nduration: 70s\nsettle: 20s\nsteps: [{steps}]
assert: [{{object: ConfigMap/sample, field: data.by, is: hook}}]"
    );
    folder.write("op.py", OPERATOR).write("install.yaml", install).scenario("own", &keys);
    folder
}

impl Folder {
    /// The pods that printed a line which ends so, in order.
    fn who_said(&self, words: &str) -> Vec<String> {
        let lines = self.log().into_iter().filter(|line| line.ends_with(words));
        lines.map(|line| line.split([' ', ':']).find(|word| word.starts_with("op-")).unwrap().into()).collect()
    }
}

#[test]
fn each_pod_runs_a_copy_with_its_arguments_variables_and_files_and_serves_its_webhook() {
    let folder = installed(INSTALL, "");
    let (first, second) = (folder.report(0), folder.report(0));
    assert!(
        first["deterministic"] == true && first["traceHash"] == second["traceHash"] && first["traceHash"].is_string(),
        "{first}"
    );
    assert_eq!((folder.who_said("args first second ops 1024 mounted").len(), folder.who_said("leads").len()), (2, 1));
}

#[test]
fn what_a_copy_writes_to_its_own_volume_as_it_starts_is_soon_there() {
    let install = INSTALL.replace("replicas: 2", "replicas: 1");
    let (folder, edit) = (
        installed(&install, ""),
        r#"
call("PUT", "/api/v1/namespaces/ops/configmaps/op", {"metadata": {"name": "op"}, "data": {"key": "edited"}})
time.sleep(2)
print("args""#,
    );
    folder.write("op.py", &OPERATOR.replace("\nprint(\"args\"", edit)).report(0);
    assert_eq!(folder.who_said("1024 edited").len(), 1);
}

#[test]
fn whatever_takes_the_leader_has_the_other_copy_take_over() {
    let faults = [
        "crashOperator: {only: leader, for: 20s}",
        "pauseOperator: {only: leader, for: 15s}",
        "loseNode: {node: {hosting: {operator: leader}}, for: 20s}",
        "partition: {isolate: [{hosting: {operator: leader}}], from: [api], for: 12s}",
    ];
    for fault in faults {
        let folder = installed(INSTALL, &format!("{{at: 20s, {fault}}}"));
        folder.report(0);
        let leaders = folder.who_said("leads");
        assert!(leaders.len() == 2 && leaders[0] != leaders[1], "{fault}: {leaders:?}");
    }
}

#[test]
fn a_drain_and_an_upgrade_ask_a_copy_to_stop_and_start_another() {
    let drained = installed(INSTALL, "{at: 20s, drain: {node: {hosting: {operator: leader}}, for: 20s}}");
    drained.report(0);
    assert_eq!(drained.who_said("told to stop"), drained.who_said("leads")[..1]);

    let upgraded = installed(INSTALL, "{at: 20s, restartOperator: {command: [python3, op.py, next]}}");
    upgraded.report(0);
    assert_eq!(
        (upgraded.who_said("told to stop").len(), upgraded.who_said("args next first second ops 1024 mounted").len()),
        (2, 2)
    );
}

#[test]
fn a_copy_that_fails_its_liveness_probe_is_restarted_and_fails_the_run() {
    let folder = installed(&INSTALL.replace("[/op, first]", "[/op, sick]"), "");
    let report = folder.report(1).to_string();
    assert!(report.contains("was killed for failing a probe") && report.contains("GET / gave 500"), "{report}");
    assert!(folder.who_said("mounted").len() > 2);
}

#[test]
fn a_probe_that_cannot_be_sent_makes_the_run_inconclusive() {
    let with =
        |probe: &str| INSTALL.replace("livenessProbe: {httpGet: {port: 8081}", &format!("livenessProbe: {{{probe}"));
    let report = installed(&with("exec: {command: ['false']}"), "").report(3).to_string();
    assert!(report.contains("does not model the operator's exec probe"), "{report}");
    // This one is sent, to a port that does not speak gRPC.
    let report = installed(&with("grpc: {port: 8081}"), "").report(1).to_string();
    assert!(report.contains("was killed for failing a probe"), "{report}");
}

#[test]
fn a_webhook_is_not_called_through_a_fault_or_with_the_wrong_certificate() {
    let edit = "{at: 25s, patch: {object: ConfigMap/sample, merge: {data: {by: user}}}}";
    let blocked = |keys| installed(INSTALL, &format!("{{at: 20s, failWebhook: {{name: 'op.*', {keys}}}}}, {edit}"));
    blocked("for: 20s").report(0);
    let report = blocked("").report(3).to_string();
    assert!(report.contains("did not take hold") && report.contains("context deadline exceeded"), "{report}");

    let report = installed(&INSTALL.replace("dnsNames: [op.ops.svc]", "dnsNames: [other]"), "").report(1).to_string();
    assert!(report.contains("ConfigMap/sample was never applied") && report.contains("not valid for name"), "{report}");
}

const ROLE: &str = "---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: own, namespace: ops},
 rules: [{apiGroups: [example.com], resources: [widgets], verbs: [patch]}]}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
 spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
   versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: own, namespace: ops},
 roleRef: {kind: Role, name: own}, subjects: [{kind: ServiceAccount, name: op}]}
";

#[test]
fn the_deployment_is_found_unasked_if_it_alone_fits() {
    let other = "---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: other, namespace: ops}, spec: {selector: {matchLabels: {a: b}},
 template: {metadata: {labels: {a: b}}, spec: {serviceAccountName: op, containers: [{name: a, image: other}]}}}}";
    let (fitting, command) = (format!("{INSTALL}{ROLE}"), "command: [python3, op.py]");
    let copies = |operator: &str, install: &str| {
        let folder = operated(operator, install, "");
        folder.run(&[]);
        folder.who_said("1024 mounted").len()
    };
    assert_eq!(copies(command, &fitting), 2);
    assert_eq!(copies(command, &format!("{fitting}{}", other.replace("Name: op", "Name: default"))), 2);
    assert_eq!(copies(command, &format!("{fitting}{other}")), 0);
    assert_eq!(copies(command, &fitting.replace("[example.com]", "['']")), 0);
    for by_hand in ["command: [python3, -u, op.py]", "command: [python3, op.py], findDeployment: false"] {
        assert_eq!(copies(by_hand, &fitting), 0, "{by_hand}");
    }
}

#[test]
fn a_refusal_under_a_guessed_deployment_leaves_the_run_in_doubt() {
    let asking = "\ntry: call('GET', '/api/v1/pods')\nexcept OSError: pass\nprint(\"args\"";
    let (install, program) = (format!("{INSTALL}{ROLE}"), OPERATOR.replace("\nprint(\"args\"", asking));
    let report = operated("command: [python3, op.py]", &install, "").write("op.py", &program).report(3).to_string();
    assert!(report.contains("the Deployment op, which was guessed"), "{report}");
    installed(&install, "").write("op.py", &program).report(0);
}

#[test]
fn a_network_policy_that_bars_a_webhook_is_named() {
    let policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: op, namespace: ops},
        spec: {podSelector: {}, policyTypes: [Ingress]}}";
    let folder = installed(&format!("{INSTALL}---\n{policy}"), "");
    folder.report(1);
    let report = folder.full_report();
    assert!(report.contains("a NetworkPolicy keeps the API server from its pod"), "{report}");
}

#[test]
fn a_network_policy_keeps_a_copy_from_the_api_server() {
    let under = |port: u16| {
        let spec = format!("{{podSelector: {{}}, policyTypes: [Egress], egress: [{{ports: [{{port: {port}}}]}}]}}");
        let policy = format!("kind: NetworkPolicy, metadata: {{name: op, namespace: ops}}, spec: {spec}");
        installed(&format!("{INSTALL}---\n{{apiVersion: networking.k8s.io/v1, {policy}}}"), "")
    };
    under(6443).report(0);
    let report = under(443).report(3).to_string();
    assert!(report.contains("the API server, from which a NetworkPolicy keeps it"), "{report}");
}

#[test]
fn what_a_back_end_cannot_run_in_the_pods_is_refused_before_the_run() {
    let refuses = |folder: &Folder, backend: &str, words: &str| {
        let said = folder.run(&["--backend", backend]).exits(2).stderr;
        assert!(said.contains(words), "{said}");
    };
    refuses(&installed(INSTALL, ""), "kind", "python3 is no compiled program that is named by its path. List op:1");
    let given_a_file = operated("command: [/bin/cat, --from=op.py], deployment: {name: op}", INSTALL, "");
    refuses(&given_a_file, "kind", "/bin/cat is given the file op.py");
    refuses(&operated("deployment: {name: op}", INSTALL, ""), "kind", "list op:1 under `images`");

    let image = Folder::new();
    let keys = "operator: {deployment: {name: op}}\nmanifests: [../install.yaml]\nimages: [op:1]";
    refuses(image.write("install.yaml", INSTALL).scenario("own", keys), "sim", "use --backend kind");
}
