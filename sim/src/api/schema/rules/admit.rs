//! Holding the rules of a new or changed CRD to what a real server asks of them.

use std::sync::Arc;

use serde_json::Value;

use super::{KEYWORD, Rule, field_path, references::References};
use crate::api::{
    Problems,
    cel::{CompileError, Program},
    schema::{Schema, ValueType, branches, list, place::Place, properties},
};

const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];

/// `path` is where the schema is in its CRD.
pub fn admit_rules(schema: &Value, path: &str, problems: &mut Problems) {
    let root = Position { place: &Place::Field(&Place::Root, path), is_root: true, unkeyed_list: None };
    walk(schema, None, root, problems);
}

#[derive(Clone, Copy)]
struct Position<'a> {
    place: &'a Place<'a>,
    is_root: bool,
    /// The outermost list above, whose items cannot be followed through an update.
    unkeyed_list: Option<&'a Place<'a>>,
}

/// Only the parts that have rules are read as schemas, since most of a large CRD has none. `read` is this part, if one
/// above it was read.
fn walk(schema: &Value, read: Option<&Schema>, position: Position<'_>, problems: &mut Problems) {
    let (place, below) = (position.place, Position { is_root: false, ..position });
    let own = (read.is_none() && !list(&schema[KEYWORD]).is_empty()).then(|| Schema::read(schema));
    let read = read.or(own.as_ref());
    if let Some(schema) = read {
        for (at, rule) in schema.rules.iter().enumerate() {
            let path = format!("{place}.{KEYWORD}[{at}]");
            if has_sound_form(rule, schema, &path, problems) {
                Candidate { rule, schema, path, position }.compile(problems);
            }
        }
    }
    for (name, field) in properties(schema) {
        let position = Position { place: &Place::Key(&Place::Field(place, "properties"), name), ..below };
        walk(field, read.and_then(|read| read.field(name)), position, problems);
    }
    if let Some(values) = schema.get("additionalProperties") {
        let position = Position { place: &Place::Field(place, "additionalProperties"), ..below };
        walk(values, read.and_then(|read| read.other_properties.as_deref()), position, problems);
    }
    if let Some(items) = schema.get("items") {
        let unkeyed_list = position.unkeyed_list.or((schema["x-kubernetes-list-type"] != "map").then_some(place));
        let position = Position { place: &Place::Field(place, "items"), unkeyed_list, ..below };
        walk(items, read.and_then(Schema::items), position, problems);
    }
    let has_branch_with_rules = branches(schema).any(|branch| Schema::read(branch).has_rules);
    problems.not_modelled_if(has_branch_with_rules, "x-kubernetes-validations under allOf, anyOf, oneOf or not");
}

fn has_sound_form(rule: &Rule, schema: &Schema, path: &str, problems: &mut Problems) -> bool {
    let (at, message) = (|field| format!("{path}.{field}"), rule.message.trim());
    if rule.rule.trim().is_empty() {
        problems.required_because(&at("rule"), "rule is not specified");
    } else if message.is_empty() && !rule.message.is_empty() {
        problems.invalid(&at("message"), &rule.message, "must be non-empty if specified");
    } else if message.contains(['\n', '\r']) {
        problems.invalid(&at("message"), &rule.message, "must not contain line breaks");
    } else if message.is_empty() && rule.rule.trim().contains(['\n', '\r']) {
        problems.required_because(&at("message"), "message must be specified if rule contains line breaks");
    } else if rule.message_expression.trim().is_empty() && !rule.message_expression.is_empty() {
        problems.required_because(&at("messageExpression"), "messageExpression must be non-empty if specified");
    } else if let Some(reason) = rule.reason.as_deref().filter(|reason| !REASONS.contains(reason)) {
        problems.unsupported(&at("reason"), reason, &REASONS);
    } else if field_path::resolve(schema, &rule.field_path).is_none() {
        problems.invalid(&at("fieldPath"), &rule.field_path, "must be a valid path");
    } else {
        return true;
    }
    false
}

struct Candidate<'a> {
    rule: &'a Rule,
    schema: &'a Schema,
    path: String,
    position: Position<'a>,
}

impl Candidate<'_> {
    fn compile(&self, problems: &mut Problems) {
        let Self { rule, path, .. } = self;
        let Some(program) = self.expression("rule", &rule.rule, ValueType::Boolean, problems) else { return };
        if !rule.message_expression.is_empty() {
            self.expression("messageExpression", &rule.message_expression, ValueType::String, problems);
        }
        if let Some(list) = self.position.unkeyed_list.filter(|_| program.uses_old_self) {
            let why = format_args!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}");
            problems.invalid(&format!("{path}.rule"), &rule.rule, why);
        }
        if let Some(flag) = rule.optional_old_self.filter(|_| !program.uses_old_self) {
            problems.invalid(&format!("{path}.optionalOldSelf"), flag, "may not be set if oldSelf is not used in rule");
        }
    }

    fn expression(&self, field: &str, text: &str, gives: ValueType, problems: &mut Problems) -> Option<Arc<Program>> {
        let checked = Program::compile(text).and_then(|program| {
            let mut references =
                References::new(&program, self.schema, self.position.is_root, self.rule.has_optional_old_self());
            Ok(references.check()?.may_be(gives).then(|| program.clone()))
        });
        let why = match (checked, gives) {
            (Ok(Some(program)), _) => return Some(program),
            (Ok(None), ValueType::Boolean) => "cel expression must evaluate to a bool".into(),
            (Ok(None), _) => "messageExpression must evaluate to a string".into(),
            (Err(CompileError::Invalid(why)), ValueType::Boolean) => format!("compilation failed: {why}"),
            (Err(CompileError::Invalid(why)), _) => format!("messageExpression compilation failed: {why}"),
            (Err(CompileError::NotModelled(why)), _) => {
                problems.not_modelled_if(true, &format!("the CEL at {}.{field} ({why})", self.path));
                return None;
            }
        };
        problems.invalid_struct(&format!("{}.{field}", self.path), self.rule, why);
        None
    }
}
