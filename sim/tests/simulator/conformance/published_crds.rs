//! Random objects of published operators' CRDs, most with one mistake. The simulator must accept, default and refuse
//! each as the real API server does.
//!
//! The CRDs are not ours to ship, so `OPERATORS_DIR` names a folder that has a folder for each operator.

mod objects;

use std::{collections::BTreeSet, fs, path::PathBuf};

use futures::{StreamExt, stream};
use serde::Deserialize;

use super::{fixture, prelude::*};

/// Names how many objects to make for each CRD, and from which seed on.
const SEEDS: [(&str, u64); 2] = [("CRD_OBJECTS", 24), ("CRD_FIRST_SEED", 0)];

/// What a creation gave.
#[derive(Debug, PartialEq)]
enum Answer {
    /// Less its metadata.
    Stored(Value),
    /// With the fields that its causes name.
    Refused(u16, BTreeSet<String>),
}

/// Each in its storage version alone, since no webhook is there to convert.
fn published() -> Vec<Value> {
    let root = std::env::var("OPERATORS_DIR").expect("OPERATORS_DIR is not set");
    let folders: BTreeSet<PathBuf> = fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()).collect();
    let mut crds = Vec::new();
    for folder in folders.iter().filter(|path| path.is_dir()) {
        let yaml = fs::read_to_string(folder.join("bundle.yaml")).unwrap();
        let documents = serde_yaml::Deserializer::from_str(&yaml).map(|document| Value::deserialize(document).unwrap());
        crds.extend(documents.filter(|document| document["kind"] == "CustomResourceDefinition"));
    }
    for crd in &mut crds {
        crd["spec"]["versions"].as_array_mut().unwrap().retain(|version| version["storage"] == true);
        crd["spec"]["conversion"] = Value::Null;
        // Another behaviour may be looking at discovery's short names and categories.
        crd["spec"]["names"] = with(crd["spec"]["names"].take(), json!({"shortNames": null, "categories": null}));
    }
    crds
}

async fn answers(k: &Kubernetes, crd: &Value, objects: &[Value]) -> Vec<Answer> {
    let spec = &crd["spec"];
    let within = if spec["scope"] == "Namespaced" { "namespaces/default/" } else { "" };
    let path = format!("/apis/{}/{within}{}", text(&objects[0]["apiVersion"]), text(&spec["names"]["plural"]));
    k.create(CRDS, crd.clone()).await;
    k.until("the CRD is served", async || k.read(&path).await.is_ok()).await;
    let create = async |object: &Value| match k.call("POST", &format!("{path}?dryRun=All"), object.clone()).await {
        Ok(stored) => Answer::Stored(with(stored, json!({"metadata": null}))),
        outcome => {
            let status = refusal(outcome);
            let causes = status.details.iter().flat_map(|details| &details.causes);
            Answer::Refused(status.code, causes.map(|cause| cause.field.clone()).collect())
        }
    };
    // A real server holds each creation for two seconds while a CRD is new.
    let answers = stream::iter(objects).map(create).buffered(32).collect().await;
    k.delete(CRDS, name(crd)).await;
    answers
}

#[test]
#[ignore = "needs a real cluster, and OPERATORS_DIR"]
fn random_objects_get_the_same_answers() {
    let [count, first] = SEEDS.map(|(name, usual)| std::env::var(name).map_or(usual, |given| given.parse().unwrap()));
    let with_objects =
        |crd: Value| ((first..first + count).map(|seed| objects::random(&crd, seed)).collect::<Vec<_>>(), crd);
    let cases: Vec<_> = published().into_iter().map(with_objects).collect();
    let all = async |k: &Kubernetes| {
        stream::iter(&cases).map(|(objects, crd)| answers(k, crd, objects)).buffered(3).collect::<Vec<_>>().await
    };
    let (simulated, real) = (fixture::on_simulator(0, all), fixture::on_real_cluster(fixture::Sharing::Shared, all));
    let (mut accepted, mut differences) = (0, 0);
    for ((objects, crd), (simulated, real)) in cases.iter().zip(simulated.iter().zip(&real)) {
        for (seed, (object, (simulated, real))) in (first..).zip(objects.iter().zip(simulated.iter().zip(real))) {
            accepted += u64::from(matches!(real, Answer::Stored(_)));
            if simulated != real {
                differences += 1;
                let shown = match (simulated, real) {
                    (Answer::Stored(simulated), Answer::Stored(real)) => {
                        format!("lacks {}", json_patch::diff(simulated, real))
                    }
                    (Answer::Stored(_), _) => format!("is accepted, not {real:?}"),
                    (_, Answer::Stored(_)) => format!("is {simulated:?}, not accepted"),
                    _ => format!("is {simulated:?}, not {real:?}"),
                };
                println!("{}, seed {seed}: {shown}\n  {object}", name(crd));
            }
        }
    }
    let total = cases.len() as u64 * count;
    println!("{total} objects of {} CRDs: {accepted} accepted, and {differences} answered differently", cases.len());
    assert_eq!(differences, 0);
    assert!((total / 5..total * 4 / 5).contains(&accepted), "too few were accepted, or too few refused");
}
