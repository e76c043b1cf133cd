//! Zones, nodes that are not ready, and images that cannot be pulled.

use super::*;

fn with_set(keys: &str) -> Source {
    scenario(&format!("manifests: [{MAP}, {}], systems: {{store: {{statefulSet: db}}}}, {keys}", set(PROBE)))
}

#[test]
fn a_zone_or_a_label_names_all_its_nodes() {
    for nodes in ["{zone: zone-2}", "{labels: {topology.kubernetes.io/zone: zone-2}}"] {
        let steps = format!("[{{at: 10s, addNode: {{}}}}, {{at: 30s, loseNode: {{node: {nodes}}}}}]");
        let ready = |node, status| format!("{{object: Node/node-{node}, condition: Ready={status}}}");
        let states = [ready(1, "True"), ready(2, "Unknown"), ready(3, "True"), ready(4, "True"), ready(5, "Unknown")];
        Harness::default()
            .run(scenario(&format!("nodes: 4, zones: 3, steps: {steps}, assert: [{}]", states.join(", "))))
            .unwrap();
    }
    let unknown = with_set("zones: 2, steps: [{at: 1s, cordon: {node: {zone: zone-3}}}]");
    fails(Harness::default().run(unknown), FailureKind::BadInput, "they are zone-1 to zone-2");
}

#[test]
fn the_search_draws_zones_and_the_faults_of_nodes_and_images() {
    let chaos = "nodes: 6, zones: 3, chaos: {faults: [loseNode, notReady, failImage, deletePod]}";
    let outcome = Harness::default().out(tempfile::tempdir().unwrap().path()).explore(with_set(chaos), 20).unwrap();
    assert!(outcome.to_string().contains("notReady"), "{outcome}");
}

#[test]
fn the_pods_of_a_node_that_is_not_ready_run_on_until_they_are_evicted() {
    let run = |length| {
        let steps = format!("steps: [{{at: 30s, notReady: {{node: {{hosting: db-0}}, for: {length}}}}}]");
        let all_ready = "assert: [{objects: {kind: Pod}, condition: Ready, count: 3, throughout: true, from: 25s}]";
        Harness::default().run(with_set(&format!("{steps}, {all_ready}")))
    };
    run("10s").unwrap();
    assert_eq!(violates(run("50s")), ["broken"]);
}

fn new_image(at: u32, image: &str) -> String {
    let change = format!("{{spec: {{template: {{spec: {{containers: [{{name: db, image: '{image}'}}]}}}}}}}}");
    format!("{{at: {at}s, patch: {{object: StatefulSet/db, strategic: {change}}}}}")
}

#[test]
fn a_rollout_that_a_user_has_broken_may_halt() {
    let idle = || once(async |_| ());
    let unlisted = format!("images: [db], steps: [{}]", new_image(30, "db:typo"));
    let unpullable = format!("steps: [{{at: 20s, failImage: {{image: 'db:*'}}}}, {}]", new_image(30, "db:2"));
    for keys in [unlisted, unpullable] {
        let outcome = idle().run(with_set(&keys)).unwrap().to_string();
        assert!(outcome.contains("a rollout that is rightly halted: db-2 cannot start"), "{outcome}");
    }
}

#[test]
fn an_operator_that_names_an_absent_image_by_itself_fails() {
    let mistaken = once(async |env| {
        seconds(30).await;
        call(
            &env,
            "PATCH",
            SET,
            json!({"spec": {"template": {"spec": {"containers": [{"name": "db", "image": "db:9"}]}}}}),
        )
        .await;
    });
    assert!(violates(mistaken.run(with_set("images: [db]"))).contains(&"member-down".into()));
}

#[test]
fn a_users_tag_excuses_no_other_repository() {
    let run = |repository: &'static str, images: &str| {
        let upgrading = once(move |env| async move {
            seconds(30).await;
            let tag = &maps(&env).get("map").await.unwrap().data.unwrap()["key"];
            let container = json!({"name": "db", "image": format!("{repository}:{tag}")});
            call(&env, "PATCH", SET, json!({"spec": {"template": {"spec": {"containers": [container]}}}})).await;
        });
        let step = "{at: 20s, patch: {object: ConfigMap/map, merge: {data: {key: next}}}}";
        upgrading.run(with_set(&format!("images: [{images}], steps: [{step}]")))
    };
    assert!(run("db", "db").unwrap().to_string().contains("rightly halted"));
    assert!(violates(run("wrong", "db, 'db:next'")).contains(&"member-down".into()));
    fails(run("wrong", "db"), FailureKind::Inconclusive, "the operator chose the rest");
}

#[test]
fn a_node_keeps_an_image_whose_pulls_fail() {
    let steps = format!(
        "steps: [{}, {{at: 70s, failImage: {{image: '*', for: 30s}}}}, {{at: 75s, deletePod: {{pod: db-0}}}}]",
        new_image(20, "db:2")
    );
    let pinned = set(&format!("{PROBE}, imagePullPolicy: IfNotPresent"));
    let keys = format!("manifests: [{MAP}, {pinned}], systems: {{store: {{statefulSet: db}}}}, {steps}");
    fails(once(async |_| ()).run(scenario(&keys)), FailureKind::Inconclusive, "step 2 (at 1m10s) did not take hold");
    once(async |_| ()).run(with_set(&steps)).unwrap();
}
