//! The `containers` key, with this machine's shell for a server.

use super::*;

/// `pod` are more keys of the pod's spec, and `container` of its container.
pub fn with_server(script: &str, pod: &str, container: &str, keys: &str) -> Folder {
    let set = format!(
        "{{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: db}}, spec: {{selector: {{matchLabels: {{app: db}}}},
          volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}}}],
          template: {{metadata: {{labels: {{app: db}}}}, spec: {{{pod} containers: [{{name: db, image: 'db:1', workingDir: /data,
            command: [bash, -c, {}], volumeMounts: [{{name: data, mountPath: /data}}], {container}}}]}}}}}}}}",
        Value::from(script)
    );
    let folder = Folder::new();
    let usual = "containers: [{image: 'db:*', from: host}]\ntimings: quick\nduration: 90s\nsettle: 30s";
    folder.scenario("own", &format!("{usual}\nmanifests: [{set}]\n{keys}"));
    folder
}

pub fn status(cel: &str) -> String {
    format!("assert: [{{object: Pod/db-0, cel: \"self.status.containerStatuses.all(c, {cel})\"}}]")
}

pub const IDLE: &str = "sleep 1000 & wait";

#[test]
fn an_init_container_runs_first_and_a_probe_is_really_run() {
    let init = |script: &str| {
        format!(
            "initContainers: [{{name: init, image: 'db:1', command: [sh, -c, '{script}'], env: [{{name: WORD, value: ok}}],
              volumeMounts: [{{name: data, mountPath: /volume}}]}}],"
        )
    };
    let run = |script| {
        with_server(IDLE, &init(script), "readinessProbe: {exec: {command: [grep, ok db-0, file]}}", &status("c.ready"))
    };
    let good = run("echo $(WORD) $HOSTNAME > /volume/file");
    let (first, second) = (good.report(0), good.report(0));
    assert!(first["traceHash"] == second["traceHash"] && first["traceHash"].is_string(), "{first}");
    run("true").report(1);
    let failing = run("echo no way; exit 3");
    failing.report(1);
    assert!(failing.full_report().contains("init of db-0 exits with 3: no way"), "{}", failing.full_report());
}

#[test]
fn a_failed_liveness_probe_brings_the_hook_and_sigterm_or_at_last_sigkill() {
    let keys = "livenessProbe: {exec: {command: [test, -e, stopped]}, failureThreshold: 1},
        lifecycle: {preStop: {exec: {command: [touch, stopped]}}}";
    for (trap, code) in [("trap 'exit 7' TERM;", 7), ("", 137)] {
        let ended = status(&format!("c.restartCount == 1 && c.lastState.terminated.exitCode == {code}"));
        with_server(&format!("{trap} {IDLE}"), "", keys, &ended).report(0);
    }
}

#[test]
fn a_deleted_pod_has_its_grace_period_and_its_successor_finds_the_volume() {
    let script = format!("trap 'sleep 20; touch clean; exit' TERM; {IDLE}");
    let keys = format!("steps: [{{at: 20s, deletePod: {{pod: db-0}}}}]\n{}", status("c.ready"));
    for (grace, verdict) in [(30, 0), (10, 1)] {
        let pod = format!("terminationGracePeriodSeconds: {grace},");
        with_server(&script, &pod, "readinessProbe: {exec: {command: [test, -e, clean]}}", &keys).report(verdict);
    }
}

#[test]
fn a_power_cut_takes_what_was_not_synced_and_a_kill_does_not() {
    let (cut, kill) = ("loseNode: {node: {hosting: db-0}, for: 10s}", "killPod: {pod: db-0}");
    for (sync, fault, verdict) in [("", cut, 1), ("sync file;", cut, 0), ("", kill, 0)] {
        let script = format!("[ -e file ] || {{ echo kept > file; {sync} }}; {IDLE}");
        let keys = format!("steps: [{{at: 20s, {fault}}}]\n{}", status("c.ready && c.restartCount == 1"));
        with_server(&script, "", "readinessProbe: {exec: {command: [grep, kept, file]}}", &keys).report(verdict);
    }
}

#[test]
fn what_cannot_run_leaves_the_run_in_doubt() {
    let keys = "readinessProbe: {exec: {command: [no-such-program]}}";
    let report = with_server(&format!("echo serving; {IDLE}"), "", keys, &status("c.ready")).report(3).to_string();
    assert!(report.contains("no-such-program") && report.contains("Its log ends: serving"), "{report}");

    let folder = Folder::new();
    let report =
        folder.scenario("own", "containers: [{image: other, from: host}]\nassert: [{disruptions: 0}]").report(3);
    assert!(report.to_string().contains("containers[0] had no effect"), "{report}");
    let refusal = folder.scenario("own", "containers: [{image: db, from: nowhere}]").run(&[]).exits(2).stderr;
    assert!(refusal.contains("nowhere is no folder and no archive"), "{refusal}");
}

#[test]
fn a_full_disk_refuses_writes_and_a_destroyed_one_is_blank() {
    let script = "trap exit TERM; echo start >> starts; sync starts
        while sleep 2; do echo more 2>/tmp/error >> file || cp /tmp/error /tmp/refusal; done";
    let cases = [
        ("fillDisk: {pod: db-0, for: 10s}", "grep -q 'No space left' /tmp/refusal"),
        (
            "loseNode: {node: {hosting: db-0}, for: 5s, disk: destroyed}",
            "[ $(wc -l < starts) = 1 -a $(wc -l < file) -lt 5 ] && touch /tmp/new; [ -e /tmp/new ]",
        ),
    ];
    for (fault, probe) in cases {
        let probe =
            format!("readinessProbe: {{exec: {{command: [sh, -c, {}]}}, periodSeconds: 2}}", Value::from(probe));
        let restarts = usize::from(fault.starts_with("lose"));
        let keys =
            format!("steps: [{{at: 30s, {fault}}}]\n{}", status(&format!("c.ready && c.restartCount == {restarts}")));
        with_server(script, "", &probe, &keys).report(0);
    }
}

#[test]
fn a_sidecar_shares_the_pod_and_a_mount_can_go_by_a_variable() {
    let sidecar = "initContainers: [{name: side, image: 'db:1', restartPolicy: Always,
        command: [sh, -c, 'echo $KUBERNETES_PORT_443_TCP_PORT > /own/file; sleep 1000'],
        env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}],
        volumeMounts: [{name: data, mountPath: /own, subPathExpr: $(POD)}]}],";
    with_server(IDLE, sidecar, "readinessProbe: {exec: {command: [grep, '443', db-0/file]}}", &status("c.ready"))
        .report(0);
}

#[test]
fn a_container_calls_the_api_server_as_its_service_account() {
    let call = |path: &str| {
        format!(
            "curl -so /dev/null -w %{{http_code}} --cacert $account/ca.crt -H \"Authorization: Bearer $(cat $account/token)\" \
             https://kubernetes.default.svc{path} >> codes"
        )
    };
    let script = format!(
        "account=/var/run/secrets/kubernetes.io/serviceaccount; {}; {}; {IDLE}",
        call("/version"),
        call("/api/v1/pods")
    );
    with_server(&script, "", "readinessProbe: {exec: {command: [grep, '200403', codes]}}", &status("c.ready"))
        .report(0);
}

#[test]
fn what_is_read_only_cannot_be_written() {
    let probe = "readinessProbe: {exec: {command: [sh, -c, 'mkdir -p /data /usr && touch file && touch /tmp/file']}}";
    with_server(IDLE, "", probe, &status("c.ready")).report(0);
    let of_root = with_server(
        IDLE,
        "",
        &format!("{probe}, securityContext: {{readOnlyRootFilesystem: true}}"),
        &status("c.ready"),
    );
    let of_volume = with_server(IDLE, "", probe, &status("c.ready"));
    let scenario = fs::read_to_string(of_volume.path("scenarios/own.yaml")).unwrap();
    of_volume.write("scenarios/own.yaml", &scenario.replace("mountPath: /data", "mountPath: /data, readOnly: true"));
    for (folder, file) in [(of_root, "'/tmp/file'"), (of_volume, "'file'")] {
        folder.report(1);
        assert!(folder.full_report().contains(&format!("{file}: Read-only file system")), "{}", folder.full_report());
    }
}

#[test]
fn a_probe_has_the_spec_s_variables_and_a_secret_stays_out_of_reports() {
    let keys = "env: [{name: FILE, value: /etc/hosts}], readinessProbe: {exec: {command: [test, -e, $(FILE)]}}";
    with_server(IDLE, "", keys, &status("c.ready")).report(0);

    let folder = with_server("echo it is $word; exit 1", "", "envFrom: [{secretRef: {name: own}}]", &status("c.ready"));
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {word: swordfish}}";
    let scenario = fs::read_to_string(folder.path("scenarios/own.yaml")).unwrap();
    folder.write("scenarios/own.yaml", &scenario.replace("manifests: [", &format!("manifests: [{secret}, "))).report(1);
    assert!(folder.full_report().contains("it is ***") && !folder.full_report().contains("swordfish"));
}

#[test]
fn a_server_that_may_only_lack_what_its_images_have_is_no_failure() {
    let cases = [
        ("no-such-server", "", "did not find a program"),
        ("cat config", "initContainers: [{name: init, image: busybox}],", "name busybox under `containers`"),
        (IDLE, "securityContext: {runAsNonRoot: true},", "give it runAsUser"),
    ];
    for (script, pod, words) in cases {
        let report = with_server(script, pod, "", &status("c.ready")).report(3).to_string();
        assert!(report.contains(words), "{report}");
    }
}

#[test]
fn a_server_over_its_memory_limit_leaves_the_run_in_doubt() {
    let script = format!("printf -v held %20000000s; {IDLE}");
    let run =
        |limit| with_server(&script, "", &format!("resources: {{limits: {{memory: {limit}}}}}"), &status("c.ready"));
    assert!(run("16Mi").report(3).to_string().contains("more memory than its limit of 16Mi"));
    run("1Gi").report(0);
}
