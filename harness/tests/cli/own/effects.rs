//! Every road to the same harm, and what a user's step excuses.

use super::*;
use shakedown::extend::{
    self,
    fault::{Fault, FaultContext},
    history::Harm,
    system::Injected,
};

/// The operator makes these calls at 30 s.
fn calling(calls: Vec<(&'static str, String, Value)>) -> Harness {
    Harness::new(move |env| {
        let calls = calls.clone();
        async move {
            seconds(30).await;
            for (method, path, body) in calls {
                assert!(!call(&env, method, &path, body).await.is_null(), "{method} {path}");
            }
            pending::<()>().await;
        }
    })
}

fn to_each(method: &'static str, path: &str, body: &Value) -> Harness {
    calling(
        (0..3)
            .map(|number| {
                (method, path.replace('#', &number.to_string()).replace('%', &(number + 1).to_string()), body.clone())
            })
            .collect(),
    )
}

#[test]
fn each_road_to_a_lost_quorum_fails_and_is_told() {
    let pod = format!("{CORE}/pods/db-#");
    let dangling = json!({"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "none", "uid": "0"}]}});
    let roads = [
        (to_each("DELETE", &pod, &json!({"gracePeriodSeconds": 0})), "the operator deleted Pod/db-1 which left 1 of 3"),
        (
            to_each("PATCH", &pod, &json!({"spec": {"containers": [{"name": "db", "image": "next"}]}})),
            "the kubelet, after the operator changed its image, restarted Pod/db-1 which left 1 of 3",
        ),
        (
            to_each(
                "PATCH",
                "/api/v1/nodes/node-%",
                &json!({"spec": {"taints": [{"key": "out", "effect": "NoExecute"}]}}),
            ),
            "store: the taint manager, after the operator tainted node-",
        ),
        (
            calling(vec![("PATCH", SET.into(), json!({"spec": {"replicas": 0}}))]),
            "store: the StatefulSet's scale-down, begun by the operator, deleted Pod/db-1",
        ),
        (
            calling(vec![("PATCH", SET.into(), dangling)]),
            "store: the garbage collector, after the operator left it with no owner",
        ),
        (
            calling(vec![("DELETE", SET.replace("/db", ""), Value::Null)]),
            "deleted StatefulSet/db and with it every member",
        ),
    ];
    for (operator, chain) in roads {
        let outcome = fails(operator.run(stored(PROBE, "", "")), FailureKind::Unexpected, chain);
        assert_eq!(outcome.violations()[0].reason, "quorum-lost", "{outcome}");
    }
}

#[test]
fn a_new_image_costs_no_scratch_space() {
    let one = format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: db-0}}, spec: {{containers: [{{name: db, image: db, {PROBE}}}]}}}}"
    );
    let keys = format!("manifests: [{one}], systems: {{store: {{statefulSet: db}}}}");
    let image = json!({"spec": {"containers": [{"name": "db", "image": "next"}]}});
    calling(vec![("PATCH", format!("{CORE}/pods/db-0"), image)]).run(scenario(&keys)).unwrap();
}

#[test]
fn the_resource_is_the_user_s_to_give_up_whatever_takes_it() {
    let dangling =
        json!({"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Secret", "name": "none", "uid": "0"}]}});
    for call in
        [("DELETE", format!("{CORE}/configmaps"), Value::Null), ("PATCH", format!("{CORE}/configmaps/map"), dangling)]
    {
        let reasons = violates(calling(vec![call]).run(stored(PROBE, "resource: ConfigMap/map", "")));
        assert_eq!(reasons, ["resource-deleted", "write-missing"]);
    }
}

/// It makes the StatefulSet's size that of the ConfigMap's `size`, and goes by way of `via` at any change.
fn sizing(via: Option<u64>) -> Harness {
    Harness::new(move |env| async move {
        let mut known = maps(&env).get("map").await.unwrap().data;
        loop {
            seconds(1).await;
            let data = maps(&env).get("map").await.unwrap().data;
            if std::mem::replace(&mut known, data.clone()) != data {
                let data = data.unwrap();
                let size = data.get("size").map_or(3, |size| size.parse().unwrap_or(1));
                if let Some(via) = via {
                    scale(&env, via).await;
                    seconds(10).await;
                }
                scale(&env, if data.get("pause").is_some_and(|pause| pause == "true") { 0 } else { size }).await;
            }
        }
    })
}

fn asking(changes: &[&str]) -> Source {
    let step = |(data, at)| format!("{{at: {at}s, patch: {{object: ConfigMap/map, merge: {{data: {{{data}}}}}}}}}");
    stored(PROBE, "", &changes.iter().zip([30, 70]).map(step).collect::<Vec<_>>().join(", "))
}

#[test]
fn a_user_may_ask_for_fewer_members_or_for_none() {
    for changes in [&["size: '1'"][..], &["size: '1'", "size: '3'"], &["pause: 'true'", "pause: 'false'"]] {
        let outcome = sizing(None).run(asking(changes)).unwrap();
        assert_eq!(outcome.json()["runs"][0]["operatorActions"], 0, "{changes:?}");
    }
}

#[test]
fn a_step_excuses_only_what_it_asked_for() {
    for changes in [&["key: second"][..], &["size: '2'"], &["size: '5'"], &["key: second", "key: third"]] {
        assert_eq!(violates(sizing(Some(0)).run(asking(changes)))[0], "quorum-lost", "{changes:?}");
    }
    let label = "{at: 10s, patch: {object: ConfigMap/map, merge: {metadata: {labels: {team: db}}}}}";
    let shrink = calling(vec![("PATCH", SET.into(), json!({"spec": {"replicas": 1}}))]);
    assert_eq!(violates(shrink.run(stored(PROBE, "", label))), ["quorum-lost"]);
}

#[test]
fn a_step_that_may_have_asked_leaves_the_run_in_doubt() {
    fails(sizing(None).run(asking(&["size: small"])), FailureKind::Inconclusive, "whether step 1 asked for that");
    may_hide_a_violation(sizing(None), asking(&["size: small"]));
}

/// At 35 s the operator scales to `size` for good, whatever the step at 30 s changed.
fn shrinking_after(before: &str, patch: &str, size: u64, keys: &str) -> Ending {
    let map = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: map}}, data: {{{before}}}}}");
    let shrink = Harness::new(move |env| async move {
        seconds(35).await;
        scale(&env, size).await;
        pending::<()>().await;
    });
    shrink.run(scenario(&format!(
        "manifests: [{map}, {}], systems: {{store: {{statefulSet: db}}}},
         steps: [{{at: 30s, patch: {{object: ConfigMap/map, {patch}}}}}], {keys}",
        set(PROBE)
    )))
}

#[test]
fn a_field_that_is_not_known_to_count_members_excuses_no_scale_down() {
    let changes = [("retries: '10'", "retries: '1'", 1), ("retries: '10'", "retries: '0'", 0), ("", "retries: '1'", 1)];
    let switches = [("", "tls: 'true'", 0), ("pause: 'true'", "pause: 'false'", 0)];
    let coincidences = [("retries: '3'", "retries: '1'", 1), ("nodes: '7'", "nodes: '1'", 1)];
    for (before, after, size) in changes.into_iter().chain(switches).chain(coincidences) {
        let ending = shrinking_after(before, &format!("merge: {{data: {{{after}}}}}"), size, "maxOutage: 20s");
        fails(ending, FailureKind::Inconclusive, "whether step 1 asked for that");
    }
}

#[test]
fn a_field_counts_members_if_its_name_and_value_agree_or_the_step_says_so() {
    shrinking_after("nodes: '3'", "merge: {data: {nodes: '1'}}", 1, "").unwrap();
    shrinking_after("", "merge: {data: {plan: small}}, members: 1", 1, "").unwrap();
    let stopped = shrinking_after("", "merge: {data: {state: asleep}}, members: 0", 0, "maxOutage: 20s");
    let account = fails(stopped, FailureKind::Inconclusive, "could not be read back").to_string();
    assert!(account.contains("as a user had asked") && !account.contains("whether step 1"), "{account}");
    assert_eq!(violates(shrinking_after("", "merge: {data: {plan: small}}, members: 2", 1, "")), ["quorum-lost"]);
}

fn with_outage_limit(steps: &str) -> Source {
    let keys = format!("manifests: [{MAP}, {}], systems: {{store: {{statefulSet: db}}}}", set(PROBE));
    scenario(&format!("{keys}, maxOutage: 20s, duration: 3m, steps: [{steps}]"))
}

fn pause(at: u32, value: bool) -> String {
    format!("{{at: {at}s, patch: {{object: ConfigMap/map, merge: {{data: {{pause: '{value}'}}}}}}}}")
}

#[test]
fn a_pause_excuses_no_outage_before_it_or_after_it_is_taken_back() {
    let both = format!("{}, {}", pause(60, true), pause(100, false));
    sizing(None).run(with_outage_limit(&both)).unwrap();

    let full = |pod| format!("{{at: 20s, fillDisk: {{pod: {pod}, for: 50s}}}}");
    let earlier = format!("{}, {}, {both}", full("db-0"), full("db-1"));
    assert_eq!(violates(sizing(None).run(with_outage_limit(&earlier))), ["outage-too-long"]);

    let never_resumes = once(async |env| {
        seconds(61).await;
        scale(&env, 0).await;
    });
    assert!(violates(never_resumes.run(with_outage_limit(&both))).contains(&"outage-too-long".into()));
}

#[test]
fn a_pause_lasts_until_the_field_that_asked_for_it_is_written() {
    let patch = |at, keys| format!("{{at: {at}s, patch: {{object: ConfigMap/map, {keys}}}}}");
    let later = format!("{}, {}", patch(70, "merge: {data: {key: third}}"), pause(130, false));
    let by_name = patch(60, "merge: {data: {pause: 'true', key: second}}");
    sizing(None).run(with_outage_limit(&format!("{by_name}, {later}"))).unwrap();

    // Nothing shows which of its two fields this step means.
    let by_word = patch(60, "merge: {data: {pause: 'true', key: second}}, members: 0");
    let ending = sizing(None).run(with_outage_limit(&format!("{by_word}, {later}")));
    fails(ending, FailureKind::Inconclusive, "a step may have asked for it to stop");

    let set = |at, change| format!("{{at: {at}s, patch: {{object: StatefulSet/db, merge: {change}}}}}");
    let steps = [
        set(60, "{spec: {replicas: 0, minReadySeconds: 1}}"),
        set(70, "{spec: {minReadySeconds: 2}}"),
        set(130, "{spec: {replicas: 3}}"),
    ];
    sizing(None).run(with_outage_limit(&steps.join(", "))).unwrap();
}

#[test]
fn a_step_may_patch_a_subresource() {
    let patch = |at, part, change| {
        format!("{{at: {at}s, patch: {{object: StatefulSet/db, subresource: {part}, merge: {change}}}}}")
    };
    let steps = [
        patch(60, "scale", "{spec: {replicas: 0}}"),
        patch(130, "scale", "{spec: {replicas: 3}}"),
        patch(140, "status", "{status: {conditions: [{type: Seen, status: 'True', reason: Asked}]}}"),
    ];
    let keys = format!(
        "manifests: [{MAP}, {}], systems: {{store: {{statefulSet: db}}}}, maxOutage: 20s, duration: 3m",
        set(PROBE)
    );
    let seen = "{object: StatefulSet/db, field: 'status.conditions[type=Seen].reason', is: Asked}";
    let outcome =
        sizing(None).run(scenario(&format!("{keys}, steps: [{}], assert: [{seen}]", steps.join(", ")))).unwrap();
    assert!(outcome.to_string().contains("as a user had asked"), "{outcome}");
}

/// Makes one call with the admin client, and says nothing of it.
#[derive(Debug, serde::Deserialize)]
struct Write(String, String, Value);

#[extend::async_trait]
impl Fault for Write {
    fn harm(&self) -> Harm {
        Harm::Passing
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> extend::fault::Result<Injected<'a>> {
        let Self(method, path, body) = self;
        let media_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = http::Request::builder().method(&**method).uri(path).header("content-type", media_type);
        cx.backend.admin().request_text(request.body(body.to_string().into()).unwrap()).await?;
        Ok(Injected::new(format!("{method} {path}"), async { Ok("it was accepted".into()) }))
    }
}

#[test]
fn what_a_users_own_fault_writes_is_not_put_down_to_the_operator() {
    let scale = |replicas| json!(["PATCH", format!("{SET}/scale"), {"spec": {"replicas": replicas}}]);
    let pod = |name| json!(["DELETE", format!("{CORE}/pods/{name}"), {}]);
    let template = json!(["PATCH", SET, {"spec": {"template": {"metadata": {"labels": {"new": "yes"}}}}}]);
    let sweep = json!(["DELETE", format!("{CORE}/pods?labelSelector=app%3Ddb"), {}]);
    for writes in [[pod("db-0"), pod("db-1")], [scale(0), scale(3)], [pod("db-0"), template], [pod("db-0"), sweep]] {
        let steps = format!("{{at: 30s, write: {}}}, {{at: 31s, write: {}}}", writes[0], writes[1]);
        let outcome = sizing(None).fault::<Write>("write").run(stored(PROBE, "", &steps)).unwrap();
        assert_eq!(outcome.json()["runs"][0]["operatorActions"], 0, "{steps}");
    }
}

#[test]
fn a_later_step_gives_up_no_data_that_the_operator_took() {
    let label = "{at: 60s, patch: {object: StatefulSet/db, merge: {metadata: {labels: {team: db}}}}}";
    let rogue = calling(vec![("DELETE", format!("{CORE}/configmaps/map"), Value::Null)]);
    assert_eq!(
        violates(rogue.run(stored(PROBE, "resource: ConfigMap/map", label))),
        ["resource-deleted", "write-missing"]
    );
}

#[test]
fn members_may_span_stateful_sets() {
    let one = |name: &str| {
        let own = set(PROBE).replacen("name: db", &format!("name: {name}"), 1).replace("replicas: 3", "replicas: 1");
        own.replace("selector: {matchLabels: {app: db}}", &format!("selector: {{matchLabels: {{set: {name}}}}}"))
            .replace("labels: {app: db}", &format!("labels: {{app: db, set: {name}}}"))
    };
    let keys = format!(
        "manifests: [{}, {}, {}], systems: {{store: {{pods: {{labels: {{app: db}}}}}}}}",
        one("a"),
        one("b"),
        one("c")
    );
    let deleting =
        |pods: &[&str]| calling(pods.iter().map(|pod| ("DELETE", format!("{CORE}/pods/{pod}"), Value::Null)).collect());
    deleting(&["a-0"]).run(scenario(&keys)).unwrap();
    assert_eq!(violates(deleting(&["a-0", "c-0"]).run(scenario(&keys))), ["quorum-lost"]);
    let chaos = format!("{keys}, chaos: {{count: 1, faults: [killPod]}}");
    Harness::default().out(tempfile::tempdir().unwrap().path()).explore(scenario(&chaos), 3).unwrap();
}

#[test]
fn a_volume_that_is_deleted_under_its_pvc_is_missed() {
    let rogue = once(async |env| {
        seconds(30).await;
        let pvc = call(&env, "GET", &format!("{CORE}/persistentvolumeclaims/data-db-0"), Value::Null).await;
        let volume = format!("/api/v1/persistentvolumes/{}", pvc["spec"]["volumeName"].as_str().unwrap());
        call(&env, "DELETE", &volume, Value::Null).await;
        call(&env, "PATCH", &volume, json!({"metadata": {"finalizers": null}})).await;
    });
    assert_eq!(violates(rogue.run(stored(PROBE, "", ""))), ["volume-lost"]);
}

#[test]
fn a_resource_that_goes_with_its_crd_is_deleted_by_whoever_deleted_that() {
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: dbs.example.com}, spec: {
      group: example.com, scope: Cluster, names: {kind: Db, plural: dbs},
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}";
    let objects = format!("{crd}, {{apiVersion: example.com/v1, kind: Db, metadata: {{name: db}}}}, {}", set(PROBE));
    let keys = format!("manifests: [{objects}], systems: {{store: {{statefulSet: db, resource: Db/db}}}}");
    let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/dbs.example.com";
    let chain = "after the operator deleted CustomResourceDefinition/dbs.example.com, deleted Db/db and so gave up";
    fails(calling(vec![("DELETE", path.into(), Value::Null)]).run(scenario(&keys)), FailureKind::Unexpected, chain);
}

#[test]
fn a_built_in_system_is_held_to_the_same() {
    let bounce = once(async |env| {
        seconds(30).await;
        let set = "/apis/apps/v1/namespaces/mysql/statefulsets/db-mysql";
        call(&env, "PATCH", set, json!({"spec": {"replicas": 0}})).await;
    });
    fails(bounce.run(scenario("systems: {mysql: {}}")), FailureKind::Unexpected, "mysql: the StatefulSet's scale-down");
    let sweep =
        calling(vec![("DELETE", "/api/v1/namespaces/foundationdb/pods".into(), json!({"gracePeriodSeconds": 0}))]);
    fails(sweep.run(scenario("systems: {foundationdb: {}}")), FailureKind::Unexpected, "(database-stopped)");
}

#[test]
fn members_that_a_user_has_scaled_away_count_in_a_restart_only_if_waiting_for_them_would_help() {
    let run = |from: u64, to: u64, taken: &'static str| {
        let hasty = once(move |env| async move {
            seconds(35).await;
            scale(&env, to).await;
            tokio::time::sleep(Duration::from_millis(300)).await;
            call(&env, "DELETE", &format!("{CORE}/{taken}"), Value::Null).await;
        });
        hasty.run(scenario(&format!(
            "nodes: 5, manifests: [{MAP}, {}], systems: {{store: {{statefulSet: db}}}},
             steps: [{{at: 30s, patch: {{object: ConfigMap/map, merge: {{data: {{key: less}}}}, members: {to}}}}}]",
            set(PROBE).replace("replicas: 3", &format!("replicas: {from}"))
        )))
    };
    run(3, 1, "pods/db-0").unwrap();
    run(3, 2, "pods/db-0").unwrap();
    assert_eq!(violates(run(5, 3, "pods/db-0")), ["quorum-lost"]);
    assert_eq!(violates(run(3, 1, "persistentvolumeclaims/data-db-0"))[0], "wipe-without-quorum");
}

#[test]
fn a_bare_pod_that_has_just_gone_still_counts() {
    let pod = |name| {
        let spec = "spec: {containers: [{name: db, image: db}]}";
        format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, labels: {{app: db}}}}, {spec}}}")
    };
    let keys = format!(
        "manifests: [{MAP}, {}], systems: {{store: {{pods: {{labels: {{app: db}}}}}}}}",
        ["a", "b", "c"].map(pod).join(", ")
    );
    let two = calling(["a", "b"].map(|name| ("DELETE", format!("{CORE}/pods/{name}"), Value::Null)).into());
    assert_eq!(violates(two.run(scenario(&keys)))[0], "quorum-lost");
}

#[test]
fn a_lone_member_may_go_with_its_stateful_set() {
    let remaking = once(async |env| {
        seconds(40).await;
        let spec = call(&env, "GET", SET, Value::Null).await["spec"].take();
        call(&env, "DELETE", SET, Value::Null).await;
        seconds(5).await;
        call(&env, "POST", &SET.replace("/db", ""), json!({"metadata": {"name": "db"}, "spec": spec})).await;
    });
    let one = set(PROBE).replace("replicas: 3", "replicas: 1");
    remaking.run(scenario(&format!("manifests: [{MAP}, {one}], systems: {{store: {{statefulSet: db}}}}"))).unwrap();
}
