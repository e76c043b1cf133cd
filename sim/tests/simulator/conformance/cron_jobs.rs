//! CronJobs.

use super::prelude::*;

fn cron_job(name: &str, schedule: &str, pod: Value, fields: Value) -> Value {
    let template = json!({"spec": {"template": {"spec": with(pod, json!({"restartPolicy": "Never"}))}}});
    with(named(name), spec(with(json!({"schedule": schedule, "jobTemplate": template}), fields)))
}

fn ending() -> Value {
    with_brief_program(container(brief()))
}

#[apply(behaviour)]
async fn a_job_is_made_when_it_is_due_and_cleared_away_when_it_is_done(k: &Kubernetes) {
    let created =
        k.create(CRON_JOBS, cron_job("a", "@every 3s", ending(), json!({"successfulJobsHistoryLimit": 0}))).await;
    let defaults =
        ["concurrencyPolicy", "suspend", "failedJobsHistoryLimit"].map(|field| created["spec"][field].clone());
    assert_eq!(defaults, [json!("Allow"), json!(false), json!(1)]);
    k.create(CRON_JOBS, cron_job("b", "@every 3s", ending(), json!({"suspend": true}))).await;
    k.until_object(CRON_JOBS, "a", |cron| cron["status"]["active"].is_array()).await;
    k.merge(CRON_JOBS, "a", spec(json!({"suspend": true}))).await;
    k.until_object(CRON_JOBS, "a", |cron| cron["status"]["lastSuccessfulTime"].is_string()).await;
    k.until("the Job and its pod are gone", async || k.list(JOBS).await.is_empty() && k.list(PODS).await.is_empty())
        .await;
    assert_eq!(k.get(CRON_JOBS, "b").await["status"], json!({}));
}

/// On a real cluster this takes over a minute, since Jobs are named by the minute.
#[apply(behaviour)]
async fn a_job_that_still_runs_holds_back_the_next_or_is_replaced_by_it(k: &Kubernetes) {
    let idle = with(container(json!({})), json!({"schedulerName": "nobody"}));
    for policy in ["Forbid", "Replace"] {
        let fields = json!({"concurrencyPolicy": policy});
        k.create(CRON_JOBS, cron_job(&policy.to_lowercase(), "@every 5s", idle.clone(), fields)).await;
    }
    k.until("each has a Job", async || k.list(JOBS).await.len() == 2).await;
    let first = k.list(JOBS).await;
    assert_eq!(owners(&first[0]), [uid(&k.get(CRON_JOBS, "forbid").await)]);
    assert!(first[0]["metadata"]["annotations"]["batch.kubernetes.io/cronjob-scheduled-timestamp"].is_string());
    let is_replaced = async || k.list(JOBS).await.get(1).is_some_and(|job| uid(job) != uid(&first[1]));
    k.until("one Job is replaced", is_replaced).await;
    let now = k.list(JOBS).await;
    assert_eq!((now.len(), uid(&now[0])), (2, uid(&first[0])));
}

#[apply(behaviour)]
async fn a_job_that_it_did_not_start_holds_nothing_back(k: &Kubernetes) {
    let idle = with(container(json!({})), json!({"schedulerName": "nobody"}));
    let fields = json!({"concurrencyPolicy": "Forbid", "suspend": true});
    let cron = k.create(CRON_JOBS, cron_job("a", "@every 3s", idle, fields)).await;
    let mut manual = owned(with(named("now"), spec(cron["spec"]["jobTemplate"]["spec"].clone())), &[&cron], false);
    manual["metadata"]["ownerReferences"][0]["controller"] = true.into();
    k.create(JOBS, manual).await;
    k.merge(CRON_JOBS, "a", spec(json!({"suspend": false}))).await;
    k.until("it starts one of its own", async || k.list(JOBS).await.len() == 2).await;
}

#[apply(behaviour)]
async fn a_schedule_has_five_fields_within_their_bounds(k: &Kubernetes) {
    let create = async |schedule| {
        k.call(
            "POST",
            &format!("{CRON_JOBS}?dryRun=All"),
            typed("batch/v1", "CronJob", cron_job("a", schedule, ending(), json!({}))),
        )
        .await
    };
    for good in ["5/20 0,3 ? JAN-mar sun", "0 0 30 2 *", "@hourly", "@every 1h30m"] {
        create(good).await.unwrap();
    }
    for bad in [
        "",
        "* * * * * *",
        "60 * * * *",
        "* * * * 7",
        "5-1 * * * *",
        "*/0 * * * *",
        "0 0 L * *",
        "TZ=UTC * * * * *",
        "@often",
    ] {
        assert_invalid(create(bad).await, "spec.schedule");
    }
}
