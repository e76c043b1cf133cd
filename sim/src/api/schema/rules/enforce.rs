//! Holding an object to its schema's rules.

use cel::{Value as CelValue, common::types::CelOptional};
use serde_json::Value;

use super::{Rule, field_path, references::References, typed::typed};
use crate::api::{
    Problems,
    cel::{Boxed, Failure, Program, Val},
    schema::{NO_FIELD, Schema, list, place::Place},
};

const MOST_MESSAGE_BYTES: usize = 5 * 1024;

/// One value of an object.
#[derive(Clone, Copy)]
struct Node<'a> {
    schema: &'a Schema,
    place: Place<'a>,
    value: &'a Value,
    old: Option<&'a Value>,
    parent: Option<&'a Node<'a>>,
}

impl Schema {
    /// Notes each rule that `object` breaks. `problems` has what [`Schema::check`] found.
    pub fn enforce_rules(&self, object: &Value, old: Option<&Value>, problems: &mut Problems) {
        if self.has_rules && problems.has_malformed_value() {
            let why = "some validation rules were not checked because the object was invalid; correct the existing \
                       errors to complete validation";
            return problems.invalid(NO_FIELD, Value::Null, why);
        }
        Node { schema: self, place: Place::Root, value: object, old, parent: None }.walk(problems);
    }
}

impl Node<'_> {
    fn walk(&self, problems: &mut Problems) {
        let Self { schema, place, value, old, .. } = self;
        if !schema.has_rules || value.is_null() {
            return;
        }
        if !schema.rules.is_empty() {
            self.enforce_own_rules(problems);
        }
        for (name, value) in value.as_object().into_iter().flatten() {
            let Some(field) = schema.field(name) else { continue };
            let place = if schema.declares(name) { Place::Field(place, name) } else { Place::Key(place, name) };
            let old = old.and_then(|old| old.get(name));
            Node { schema: field, place, value, old, parent: Some(self) }.walk(problems);
        }
        let Some(of_items) = schema.items() else { return };
        for (index, item) in list(value).iter().enumerate() {
            let (place, old) = (Place::Item(place, index), schema.old_item(item, *old));
            Node { schema: of_items, place, value: item, old, parent: Some(self) }.walk(problems);
        }
    }

    /// A value that cannot be followed through the update goes by the nearest one above it that can.
    fn is_unchanged(&self) -> bool {
        match self.old {
            Some(old) => self.schema.is_unchanged(self.value, old),
            None => self.parent.is_some_and(Node::is_unchanged),
        }
    }

    fn enforce_own_rules(&self, problems: &mut Problems) {
        let this = typed(self.schema, self.value);
        let mut converted_old = None;
        for rule in &self.schema.rules {
            // Its CRD was admitted, so this does not fail.
            let Ok(program) = Program::compile(&rule.rule) else {
                problems.not_modelled_if(true, &format!("the CEL rule {:?}", rule.rule));
                continue;
            };
            let is_transition = program.uses_old_self;
            let old = self.old.filter(|old| is_transition && !old.is_null());
            let old: Option<&Boxed<'_>> = old.map(|old| &*converted_old.get_or_insert_with(|| typed(self.schema, old)));
            let outcome = if rule.has_optional_old_self() {
                program.evaluate(this.as_ref(), Some(&CelOptional::from(old.cloned())))
            } else if is_transition && old.is_none() {
                continue;
            } else {
                program.evaluate(this.as_ref(), old.map(AsRef::as_ref))
            };
            match outcome {
                Ok(CelValue::Bool(true)) => {}
                Ok(CelValue::Bool(false)) if !is_transition && self.is_unchanged() => {}
                Ok(CelValue::Bool(false)) => self.refuse(rule, this.as_ref(), problems),
                Ok(_) => self.fail(rule, &program, Failure::NotModelled("it gives no bool".into()), problems),
                Err(failure) => self.fail(rule, &program, failure, problems),
            }
        }
    }

    /// The rule could not be evaluated. That is never ratcheted.
    fn fail(&self, rule: &Rule, program: &Program, failure: Failure, problems: &mut Problems) {
        let mut references = References::new(program, self.schema, self.parent.is_none(), false);
        let why = match failure {
            Failure::Error(why) => format!("{why} evaluating rule: {}", rule.title()),
            // Anywhere else, a real server's type check would have seen it, or the fault is the simulator's.
            Failure::WrongType(why) if references.check().is_ok() && references.is_dynamic => format!(
                "'{why}': call arguments did not match a supported operator, function or macro signature for rule: {}",
                rule.title()
            ),
            Failure::WrongType(why) | Failure::NotModelled(why) => {
                return problems.not_modelled_if(true, &format!("the CEL rule {:?} ({why})", rule.rule));
            }
        };
        problems.invalid(&spell(self.place), self.schema.value_type.name(), why);
    }

    fn refuse(&self, rule: &Rule, this: &dyn Val, problems: &mut Problems) {
        let message = match self.computed_message(rule, this) {
            Some(message) => message,
            None if rule.message.is_empty() => format!("failed rule: {}", rule.title()),
            None => rule.title().into(),
        };
        let below = field_path::resolve(self.schema, &rule.field_path).filter(|path| !path.is_empty());
        let field = spell(below.as_deref().map_or(self.place, |path| Place::Field(&self.place, path)));
        match rule.reason.as_deref() {
            Some("FieldValueForbidden") => problems.forbidden(&field, &message),
            Some("FieldValueRequired") => problems.required_because(&field, &message),
            Some("FieldValueDuplicate") => problems.duplicate(&field, self.schema.value_type.name()),
            _ => problems.invalid(&field, self.schema.value_type.name(), message),
        }
    }

    /// As on a real server, an expression that fails or gives no fit message is passed over.
    fn computed_message(&self, rule: &Rule, this: &dyn Val) -> Option<String> {
        let program = Program::compile(Some(&rule.message_expression).filter(|text| !text.is_empty())?).ok()?;
        let old = self.old.filter(|_| program.uses_old_self).map(|old| typed(self.schema, old));
        let CelValue::String(message) = program.evaluate(this, old.as_deref()).ok()? else { return None };
        let message = message.trim();
        (!message.is_empty() && message.len() <= MOST_MESSAGE_BYTES && !message.contains('\n')).then(|| message.into())
    }
}

fn spell(place: Place<'_>) -> String {
    if matches!(place, Place::Root) { NO_FIELD.into() } else { place.to_string() }
}
