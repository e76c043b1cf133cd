//! What CEL expressions come to. They are in `cel_expressions.txt`.

use super::prelude::*;

fn schema() -> Value {
    let format = |name| json!({"type": "string", "format": name});
    let either = json!({"x-kubernetes-int-or-string": true});
    object(json!({
        "count": integer(), "absent": integer(), "nothing": {"type": "integer", "nullable": true},
        "ratio": {"type": "number"}, "port": either, "surge": either,
        "at": format("date-time"), "day": format("date"), "wait": format("duration"), "data": format("byte"),
        "name": string(), "namespace": string(), "a-b.c/d__e_f": integer(),
        "inner": object(json!({"size": integer()})), "labels": map_of(string()), "numbers": list_of(integer()),
        "tags": with(list_of(string()), json!({"x-kubernetes-list-type": "set"})),
        "ports": named_list_of(object(json!({}))),
    }))
}

fn example() -> Value {
    json!({
        "count": 3, "nothing": null, "ratio": 2, "port": "web", "surge": 25,
        "at": "2025-03-01T12:00:00+01:00", "day": "2025-03-01", "wait": "1h30m", "data": "aGVsbG8=",
        "name": "Db-12.é", "namespace": "n", "a-b.c/d__e_f": 1,
        "inner": {"size": 4}, "labels": {"a-b": "x", "c": "y"}, "numbers": [3, 1, 2], "tags": ["a", "b"],
        "ports": [{"name": "http"}, {"name": "dns"}],
    })
}

/// Each is negated, so that one which was never evaluated does not pass for true.
#[apply(behaviour)]
async fn each_expression_is_true_or_fails_as_it_says(k: &Kubernetes) {
    let lines = include_str!("cel_expressions.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let (rules, expected): (Vec<_>, Vec<_>) = lines
        .map(|line| {
            let (expression, error) = line.split_once(" => ").unwrap_or((line, ""));
            let error = if error.is_empty() { String::new() } else { format!("{error} evaluating rule: ") };
            let cause = format!(r#"spec: Invalid value: "object": {error}{expression}"#);
            (json!({"rule": format!("!({expression})"), "message": expression}), cause)
        })
        .unzip();
    let widgets = k.define(json!({}), with_rules(schema(), rules.into())).await;
    let found = causes(k.try_create(&widgets, k.widget("a", example())).await);
    let missing: Vec<_> = expected.iter().filter(|cause| !found.contains(cause)).collect();
    let unexpected: Vec<_> = found.iter().filter(|cause| !expected.contains(cause)).collect();
    assert!(missing.is_empty() && unexpected.is_empty(), "missing {missing:#?}\nunexpected {unexpected:#?}");
}

#[apply(behaviour)]
async fn an_int_or_string_can_be_of_the_wrong_type_for_its_rule(k: &Kubernetes) {
    let cases = [
        ("self.port > 1", ""),
        ("self.surge.endsWith('%')", ""),
        ("self.surge.matches('%')", ""),
        ("size(self.surge) > 1", ": size"),
        ("isQuantity(self.surge)", ": isQuantity(int)"),
        ("self.surge.replace('%', '') == ''", ": replace(int, string, string)"),
    ];
    let rules = cases.map(|(rule, _)| json!({"rule": rule}));
    let widgets = k.define(json!({}), with_rules(schema(), json!(rules))).await;
    let mut expected = cases.map(|(rule, call)| {
        format!(
            "spec: Invalid value: \"object\": 'no such overload{call}': call arguments did not match a supported \
             operator, function or macro signature for rule: {rule}"
        )
    });
    expected.sort();
    assert_eq!(causes(k.try_create(&widgets, k.widget("a", example())).await), expected);
}
