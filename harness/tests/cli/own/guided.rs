//! The cases that a search aims by what it has seen an operator do.

use super::*;
use crate::Folder;

fn finding(outcome: &Outcome) -> Value {
    outcome.json()["scenarios"][0]["findings"][0].clone()
}

/// Wipes every member as soon as most of them are unready.
fn hasty() -> Harness {
    Harness::new(|env| async move {
        let ready = async || {
            let all = pods(&env).list(&Default::default()).await.ok()?;
            let statuses = all.iter().flat_map(|pod| pod.status.iter().flat_map(|status| &status.container_statuses));
            Some(statuses.flatten().filter(|status| status.ready).count())
        };
        while ready().await != Some(3) {
            seconds(1).await;
        }
        while ready().await.is_none_or(|ready| ready > 1) {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        for path in (0..3).flat_map(|n| [format!("persistentvolumeclaims/data-db-{n}"), format!("pods/db-{n}")]) {
            call(&env, "DELETE", &format!("{CORE}/{path}"), Value::Null).await;
        }
        pending::<()>().await;
    })
}

#[test]
fn most_members_are_killed_at_once_and_the_loss_that_follows_an_unsafe_stop_is_the_same_finding() {
    let keys = format!(
        "manifests: [{MAP}, {}], systems: {{store: {{statefulSet: db}}}}, chaos: {{count: 1, faults: [killPod]}}",
        set(PROBE)
    );
    let folder = Folder::new();
    let found =
        fails(hasty().out(folder.path("out")).explore(scenario(&keys), 4), FailureKind::Unexpected, "1 finding");
    let found = finding(&found);
    assert_eq!([&found["check"], &found["faults"]], [&json!("no-unsafe-restart"), &json!(2)], "{found}");
    assert!(found["otherReasons"].as_array().unwrap().contains(&json!("write-missing")), "{found}");
}

/// Keeps `count` parts of one `size`, and reports the smallest size of all the parts that there are.
fn partial() -> Harness {
    Harness::new(|env| async move {
        loop {
            let _ = async {
                let spec = maps(&env).get("map").await.ok()?.data?;
                for number in 0..spec["count"].parse::<u32>().ok()? {
                    let part = json!({"metadata": {"name": format!("part-{number}")}, "data": {"size": spec["size"]}});
                    if call(&env, "PATCH", &format!("{CORE}/configmaps/part-{number}"), part.clone()).await.is_null() {
                        call(&env, "POST", &format!("{CORE}/configmaps"), part).await;
                    }
                }
                let all = maps(&env).list(&Default::default()).await.ok()?;
                let smallest = all.iter().filter_map(|one| one.data.as_ref()?.get("size")).min();
                Some(call(&env, "PATCH", &format!("{CORE}/configmaps/map"), json!({"data": {"done": smallest}})).await)
            }
            .await;
            seconds(5).await;
        }
    })
}

#[test]
fn an_entry_that_leaves_objects_behind_is_followed_by_one_that_changes_their_kind() {
    let patch = |data| format!("{{patch: {{object: ConfigMap/map, merge: {{data: {{{data}}}}}}}}}");
    let keys = format!(
        "manifests: [{{apiVersion: v1, kind: ConfigMap, metadata: {{name: map}}, data: {{count: '1', size: a}}}}],
        assert: [{{object: ConfigMap/map, field: data.done, is: {{object: ConfigMap/map, field: data.size}}}}],
        endState: {{compare: false}}, chaos: {{faults: [crashOperator], users: {{actions: [[{}, {}], {}]}}}}",
        patch("count: '2'"),
        patch("count: '1'"),
        patch("size: b"),
    );
    let folder = Folder::new();
    // So few leave room only for guided cases, of which only the pair has both entries.
    let search = partial().out(folder.path("out")).explore(scenario(&keys), 8);
    let found = finding(&fails(search, FailureKind::Unexpected, "1 finding"));
    assert_eq!([&found["systematicCount"], &found["faults"]], [1, 0], "{found}");
}

#[test]
fn assertions_that_fail_in_the_same_runs_stay_apart() {
    let keys = "assert: [{object: ConfigMap/map, field: data.a, is: a}, {object: ConfigMap/map, field: data.b, is: b}]";
    let idle = Harness::new(|env| async move {
        _ = maps(&env).get("map").await;
        pending::<()>().await;
    });
    let folder = Folder::new();
    fails(idle.out(folder.path("out")).explore(scenario(keys), 2), FailureKind::Unexpected, "2 findings");
}
