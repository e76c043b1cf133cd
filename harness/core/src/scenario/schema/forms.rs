//! The schemas of values that are read by hand. Their names come from the same lists that the loader consults.

use std::{borrow::Cow, collections::BTreeSet};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use crate::{
    assertion::{self, Assertion, Bound, Field},
    fault::{EndRef, Hosting, NodeRef, PodKeys, PodRef},
    kubernetes::{Condition, Kinds, ObjectKeys, ObjectKind, ObjectRef},
    parse::{Labels, Span, described},
    registry::SystemType,
    scenario::{
        Expectation, FaultName, Manifests, ScenarioContext, Step, StepId,
        chaos::UserAction,
        expect,
        step::TRIGGERS,
        trigger::{After, When},
    },
    state::SystemName,
    system::SystemSpecs,
};

const SYSTEM: &str = "^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$";
const NODE: &str = "^node-[1-9][0-9]*$";
const SPAN: &str = "^(0| *([0-9][0-9. ]*(n(s|sec|anos)|[uµ]s|usec|m(s|sec|illis)|s(ec(ond)?s?)?|m(in(ute)?s?)?|\
    h((ou)?rs?)?|d(ays?)?|w((ee)?ks?)?) *)+)$";

macro_rules! forms {
    ($($type:ty => |$generator:pat_param| $schema:expr;)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    )*};
}

forms! {
    Span => |_| json_schema!({
        "description": "A length of time, such as 90s or 1h30m.",
        "anyOf": [{"type": "string", "pattern": SPAN, "examples": ["30s", "5m", "1h30m"]}, {"const": 0}],
    });
    SystemName => |_| json_schema!({
        "description": "A system, by its name under `systems`.",
        "type": ["string", "integer"], "pattern": SYSTEM,
    });
    Labels => |_| json_schema!({"type": "object", "additionalProperties": {"type": ["string", "null"]}});
    PodRef => |generator| json_schema!({
        "description": "A pod: its name, SYSTEM/POD, {primaryOf: SYSTEM}, {labels: {KEY: VALUE}} or {operator: leader}.",
        "anyOf": [{"type": "string"}, PodKeys::json_schema(generator)],
    });
    NodeRef => |generator| json_schema!({
        "description": "Nodes: node-N, {hosting: POD}, {primaryOf: SYSTEM}, {zone: ZONE} or {labels: {KEY: VALUE}}.",
        "anyOf": [{"type": "string", "pattern": NODE, "examples": ["node-1"]}, Hosting::json_schema(generator)],
    });
    EndRef => |generator| json_schema!({"anyOf": [NodeRef::json_schema(generator), {"enum": ["api", "operator"]}]});
    ObjectKind => |_| json_schema!({
        "description": "A kind of object: a built-in one, or one that `manifests` defines.",
        "anyOf": [{"enum": Kinds::current().names()}, {"type": "string"}],
    });
    ObjectRef => |generator| json_schema!({
        "description": "An object: Kind/name, or a map that may also have the namespace.",
        "anyOf": [{"type": "string", "pattern": "/"}, ObjectKeys::json_schema(generator)],
    });
    Condition => |_| json_schema!({
        "description": "A state of the object: one of its conditions, its phase, or exists, terminating or deleted.",
        "type": "string",
        "examples": ["Ready", "Ready=False", "phase=Pending", "exists", "terminating", "deleted"],
    });
    Field => |generator| described::<String>(generator, "A field, such as spec.containers.0.image or spec.containers[name=db].image, or a JSON pointer.");
    Bound => |generator| json_schema!({
        "properties": {
            "equals": {"description": "A value, or {object, field} to read one from."},
            "atLeast": {"description": "The least number, or {object, field}.", "type": ["number", "object"]},
            "atMost": {"description": "The greatest number, or {object, field}.", "type": ["number", "object"]},
            "object": described::<ObjectRef>(generator, "Another object, whose `field` has the value."),
            "field": Field::json_schema(generator),
        },
        "additionalProperties": false,
    });
    Assertion => |generator| assertion::Keys::json_schema(generator);
    Expectation => |generator| json_schema!({"anyOf": [{"const": "pass"}, expect::Keys::json_schema(generator)]});
    FaultName => |_| json_schema!({"enum": FaultName::all().collect::<Vec<_>>()});
    Manifests => |_| {
        let path = json!({"description": "A file or a folder, from the scenario's own folder or from $(PWD).", "type": "string"});
        let object = json!({"type": "object", "required": ["apiVersion", "kind", "metadata"]});
        json_schema!({"anyOf": [{"type": "array", "items": {"anyOf": [path, object]}}, path, object]})
    };
    Step => |generator| step(generator);
    UserAction => |generator| {
        let action = json!({
            "type": "object", "properties": actions(generator), "additionalProperties": false,
            "minProperties": 1, "maxProperties": 1,
        });
        json_schema!({"anyOf": [action, {"type": "array", "items": action}]})
    };
    SystemSpecs => |generator| specs(generator);
}

fn actions(generator: &mut SchemaGenerator) -> Map<String, Value> {
    let registry = &ScenarioContext::current().registry;
    registry.actions().map(|action| (action.key.into(), (action.schema)(generator).into())).collect()
}

fn step(generator: &mut SchemaGenerator) -> Schema {
    let mut keys = Value::from(actions(generator));
    keys["id"] = Option::<StepId>::json_schema(generator).into();
    keys["at"] = described::<Span>(generator, "Fires at this time, which may not be after `duration`.").into();
    keys["when"] = When::json_schema(generator).into();
    keys["after"] = After::json_schema(generator).into();
    let one_of =
        |keys: Vec<&str>| json!({"oneOf": keys.iter().map(|key| json!({"required": [key]})).collect::<Value>()});
    json_schema!({
        "type": "object", "properties": keys, "additionalProperties": false,
        "allOf": [one_of(TRIGGERS.into()), one_of(ScenarioContext::current().registry.action_keys().collect())],
    })
}

/// A system's keys are those of its `type`, which defaults to its name.
fn specs(generator: &mut SchemaGenerator) -> Schema {
    let systems = &ScenarioContext::current().registry.systems;
    let names: Vec<_> = systems.iter().map(|system| system.name).collect();
    let type_key = json!({"description": "Which system it is. The default is its name.", "enum": names});
    let types: Vec<_> = systems
        .iter()
        .map(|&SystemType { name, shapes, .. }| {
            let mut keys = (shapes.keys)(generator).to_value();
            keys["properties"]["type"] = type_key.clone();
            (name, keys)
        })
        .collect();
    let cases = types.iter().map(
        |(name, keys)| json!({"if": {"required": ["type"], "properties": {"type": {"const": name}}}, "then": keys}),
    );
    let typed = json!({
        "type": "object", "required": ["type"], "properties": {"type": type_key}, "allOf": cases.collect::<Value>(),
    });
    let named = types.iter().map(|(name, keys)| {
        let is_typed = json!({"type": ["object"], "required": ["type"]});
        (*name, json!({"description": keys["description"], "if": is_typed, "then": typed, "else": keys}))
    });
    json_schema!({
        "type": "object", "propertyNames": {"pattern": SYSTEM},
        "properties": named.collect::<Value>(), "additionalProperties": typed,
    })
}

/// Which type a name has is said elsewhere in the file, where a schema cannot look.
pub fn changes(generator: &mut SchemaGenerator) -> Schema {
    let systems = &ScenarioContext::current().registry.systems;
    let forms: Vec<_> = systems.iter().filter_map(|system| Some(system.shapes.change?(generator))).collect();
    json_schema!({"type": "object", "minProperties": 1, "additionalProperties": {"anyOf": forms}})
}

pub fn guards(_: &mut SchemaGenerator) -> Schema {
    let registry = &ScenarioContext::current().registry;
    let guards = registry.guards().map(|guard| json!({"const": guard.to_string(), "description": guard.purpose()}));
    json_schema!({"type": "array", "items": {"anyOf": guards.collect::<Value>()}})
}

pub fn checks(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"enum": ScenarioContext::current().registry.check_names().map(|check| check.0).collect::<Value>()})
}

/// Assertions, models and checks have codes of the user's own.
pub fn reasons(_: &mut SchemaGenerator) -> Schema {
    let registry = &ScenarioContext::current().registry;
    let known: BTreeSet<_> =
        registry.check_names().flat_map(|check| registry.reasons(check)).map(|reason| reason.code).collect();
    json_schema!({"anyOf": [{"enum": known}, {"type": ["string", "integer", "null"], "pattern": "^[a-z0-9-]{1,63}$"}]})
}
