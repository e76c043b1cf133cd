//! An operator that converts between the versions of its CRD: `spec.size` in v1 is `spec.replicas` in v2.

use super::{
    deployment::{INSTALL, OPERATOR},
    *,
};

const CONVERTER: &str = r#"
        if review["kind"] == "ConversionReview":
            asked = review.pop("request")
            key = "size" if asked["desiredAPIVersion"].endswith("v1") else "replicas"
            objects = [{**one, "apiVersion": asked["desiredAPIVersion"], "spec": {key: max(one["spec"].values())}} for one in asked["objects"]]
            result = {"status": "Failed", "message": "broken"} if "broken" in sys.argv else {"status": "Success"}
            review["response"] = {"uid": asked["uid"], "result": result, "convertedObjects": objects}
            return self.answer(200, json.dumps(review).encode())
        patch ="#;

/// Each version comes with its `served` and `storage`.
fn crd(versions: &[(&str, bool, bool)]) -> String {
    let version = |(name, served, storage): &(&str, bool, bool)| {
        let schema = "{type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true}}}";
        format!("{{name: {name}, served: {served}, storage: {storage}, schema: {{openAPIV3Schema: {schema}}}}}")
    };
    let webhook = "{conversionReviewVersions: [v1], clientConfig: {service: {name: op, namespace: ops}}}";
    let conversion = if versions.len() > 1 {
        format!("{{strategy: Webhook, webhook: {webhook}}}")
    } else {
        "{strategy: None}".into()
    };
    format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
          metadata: {{name: widgets.example.com, annotations: {{cert-manager.io/inject-ca-from: ops/op}}}},
          spec: {{group: example.com, scope: Namespaced, names: {{kind: Widget, plural: widgets}}, conversion: {conversion},
            versions: [{}]}}}}",
        versions.iter().map(version).collect::<Vec<_>>().join(", ")
    )
}

fn widget(version: &str, spec: &str) -> String {
    format!("{{apiVersion: example.com/{version}, kind: Widget, metadata: {{name: w}}, spec: {{{spec}}}}}")
}

/// Its sample is in v1, and must end with this size.
fn report(crd: &str, steps: &str, size: u8, status: i32) -> String {
    let keys = format!(
        "operator: {{command: [python3, op.py], deployment: {{name: op}}, passInterval: 1s}}
manifests: [../install.yaml, {crd}, {}]\ntimings: quick\nduration: 80s\nsettle: 20s\nsteps: [{steps}]
assert: [{{object: Widget/w, field: spec.size, is: {size}}}]",
        widget("v1", "size: 1")
    );
    let (folder, program) = (Folder::new(), OPERATOR.replace("\n        patch =", CONVERTER));
    folder.write("op.py", &program).write("install.yaml", INSTALL).scenario("own", &keys).report(status);
    folder.full_report()
}

const BOTH: &[(&str, bool, bool)] = &[("v1", true, false), ("v2", true, true)];
const GROW: &str = "{at: 35s, patch: {object: Widget/w, merge: {spec: {size: 3}}}}";

#[test]
fn steps_and_assertions_are_in_the_version_of_the_sample() {
    report(&crd(BOTH), GROW, 3, 0);
    assert!(report(&crd(BOTH), GROW, 1, 1).contains("spec.size is 3"));
    report(&crd(&[("v2", false, true), ("v1", true, false)]), GROW, 3, 0);
}

#[test]
fn a_step_waits_for_a_conversion_webhook_that_is_down() {
    report(&crd(BOTH), &format!("{{at: 30s, crashOperator: {{for: 20s}}}}, {GROW}"), 3, 0);
}

#[test]
fn a_crd_that_gains_its_webhook_later_gets_the_authority() {
    report(&crd(&[("v1", true, true)]), &format!("{{at: 30s, apply: {}}}, {GROW}", crd(BOTH)), 3, 0);
}

#[test]
fn an_assertion_on_what_could_not_be_converted_neither_holds_nor_fails() {
    let (broken, unseen) = ("{command: [python3, op.py, broken]}", widget("v2", "replicas: 9"));
    let steps = format!("{{at: 25s, restartOperator: {broken}}}, {{at: 70s, apply: {unseen}}}");
    for size in [1, 9] {
        let report = report(&crd(BOTH), &steps, size, 3);
        assert!(
            report.contains("not every change to a Widget was seen") && report.contains("it has failed"),
            "{report}"
        );
    }
}

#[test]
fn a_step_follows_a_retired_version_and_an_assertion_on_it_is_in_doubt() {
    let retired = crd(&[("v1", false, false), ("v2", true, true)]);
    let grow = "{at: 75s, patch: {object: Widget/w, merge: {spec: {replicas: 3}}}}";
    let report = report(&crd(BOTH), &format!("{{at: 70s, apply: {retired}}}, {grow}"), 1, 3);
    assert!(report.contains("its version is no longer served") && !report.contains("did not take hold"), "{report}");
}
