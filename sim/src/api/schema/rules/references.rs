//! The part of a type check that needs no inference: each variable, function and field that a rule names exists.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators},
};

use crate::api::{
    cel::{CompileError, Map, Program, is_function, is_type, regex},
    schema::{ENVELOPE, Schema, ValueType},
};

/// What is known of a value before any is seen.
#[derive(Clone, Copy)]
pub enum Known<'a> {
    Nothing,
    Literal(ValueType),
    Schema(&'a Schema),
}

impl Known<'_> {
    pub fn may_be(self, wanted: ValueType) -> bool {
        match self {
            Self::Nothing => true,
            Self::Literal(value_type) => value_type == wanted,
            Self::Schema(schema) => schema.value_type == wanted,
        }
    }

    /// The items of a list, or the values of a map.
    fn element(self) -> Self {
        let Self::Schema(schema) = self else { return Self::Nothing };
        schema.items().or(schema.other_properties.as_deref()).map_or(Self::Nothing, Self::Schema)
    }
}

pub struct References<'a> {
    program: &'a Program,
    /// The innermost is last.
    variables: Vec<(&'a str, Known<'a>)>,
    /// The schema of a whole object, which has `apiVersion`, `kind` and `metadata` undeclared.
    root: Option<&'a Schema>,
    /// Whether some type is known only when the rule runs.
    pub is_dynamic: bool,
}

type Checked<'a> = Result<Known<'a>, CompileError>;

impl<'a> References<'a> {
    pub fn new(program: &'a Program, schema: &'a Schema, is_root: bool, has_optional_old_self: bool) -> Self {
        let old = if has_optional_old_self { Known::Nothing } else { Known::Schema(schema) };
        let variables = vec![("self", Known::Schema(schema)), ("oldSelf", old)];
        Self { program, variables, root: is_root.then_some(schema), is_dynamic: false }
    }

    /// Gives what is known of the result.
    pub fn check(&mut self) -> Checked<'a> {
        self.visit(&self.program.parsed)
    }

    fn visit(&mut self, expression: &'a IdedExpr) -> Checked<'a> {
        let known = match &expression.expr {
            _ if self.global_name(expression).is_some_and(|name| is_type(&name)) => Known::Nothing,
            Expr::Ident(name) => self.variable(name).ok_or_else(|| self.undeclared(expression, name))?,
            Expr::Select(select) => {
                let field = self.field(expression, &select.operand, &select.field)?;
                if select.test { Known::Nothing } else { field }
            }
            Expr::Call(call) => self.call(expression, call)?,
            Expr::Comprehension(fold) => self.fold(fold)?,
            Expr::Literal(LiteralValue::Boolean(_)) => Known::Literal(ValueType::Boolean),
            Expr::Literal(LiteralValue::String(_)) => Known::Literal(ValueType::String),
            Expr::Literal(_) | Expr::Unspecified => Known::Literal(ValueType::Any),
            Expr::List(list) => self.visit_all(&list.elements)?,
            Expr::Map(map) => self.visit_all(map.entries.iter().flat_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                EntryExpr::StructField(field) => vec![&field.value],
            }))?,
            Expr::Struct(_) => return Err(CompileError::NotModelled("it builds a message".into())),
        };
        self.is_dynamic |= matches!(known, Known::Schema(schema) if schema.value_type == ValueType::IntOrString);
        Ok(known)
    }

    fn visit_all(&mut self, parts: impl IntoIterator<Item = &'a IdedExpr>) -> Checked<'a> {
        parts.into_iter().try_for_each(|part| self.visit(part).map(drop)).map(|()| Known::Nothing)
    }

    fn variable(&self, name: &str) -> Option<Known<'a>> {
        self.variables.iter().rfind(|(bound, _)| *bound == name.trim_start_matches('.')).map(|(_, known)| *known)
    }

    /// A dotted name that starts with no variable.
    fn global_name(&self, expression: &IdedExpr) -> Option<String> {
        match &expression.expr {
            Expr::Ident(name) if self.variable(name).is_none() => Some(name.trim_start_matches('.').into()),
            Expr::Select(select) => Some(format!("{}.{}", self.global_name(&select.operand)?, select.field)),
            _ => None,
        }
    }

    fn undeclared(&self, at: &IdedExpr, name: &str) -> CompileError {
        if name.starts_with("google.protobuf.") || ["google", "kubernetes"].contains(&name) {
            return CompileError::NotModelled(format!("it names a type in {name}"));
        }
        self.program.error_at(at, &format!("undeclared reference to '{name}' (in container '')"))
    }

    fn field(&mut self, at: &IdedExpr, operand: &'a IdedExpr, escaped: &str) -> Checked<'a> {
        let Known::Schema(schema) = self.visit(operand)? else { return Ok(Known::Nothing) };
        let name = Map::field_name(escaped);
        let has_envelope = schema.embedded || self.root.is_some_and(|root| std::ptr::eq(root, schema));
        if schema.value_type != ValueType::Object || (has_envelope && ENVELOPE.contains(&name.as_str())) {
            return Ok(Known::Nothing);
        }
        let undefined = || self.program.error_at(at, &format!("undefined field '{escaped}'"));
        schema.field(&name).map(Known::Schema).ok_or_else(undefined)
    }

    fn call(&mut self, at: &IdedExpr, call: &'a CallExpr) -> Checked<'a> {
        let name = call.func_name.trim_start_matches('.');
        match (name, &call.args[..]) {
            (operators::OPT_SELECT, [operand, field]) => {
                return self.field(at, operand, text_of(field).unwrap_or_default()).map(|_| Known::Nothing);
            }
            (operators::INDEX, [operand, index]) => return self.visit(index).and(Ok(self.visit(operand)?.element())),
            ("matches" | "find" | "findAll", arguments) => {
                let pattern = arguments.get(usize::from(call.target.is_none())).and_then(text_of);
                if let Some(pattern) = pattern.filter(|pattern| regex::compile(pattern).is_none()) {
                    return Err(CompileError::NotModelled(format!("the pattern {pattern:?} cannot be read")));
                }
            }
            _ => self.is_dynamic |= name == "dyn",
        }
        let namespace = call.target.as_deref().and_then(|target| self.global_name(target));
        if !namespace.is_some_and(|namespace| is_function(&format!("{namespace}.{name}"))) {
            self.visit_all(call.target.as_deref())?;
            let is_operator = name.contains(|mark: char| mark.is_ascii_punctuation() && mark != '_');
            if !is_operator && !is_function(name) {
                return Err(self.undeclared(at, name));
            }
        }
        self.visit_all(&call.args)
    }

    fn fold(&mut self, fold: &'a ComprehensionExpr) -> Checked<'a> {
        let (range, outer) = (self.visit(&fold.iter_range)?, self.variables.len());
        self.visit(&fold.accu_init)?;
        let walks_items = fold.iter_var2.is_none() && range.may_be(ValueType::Array);
        self.variables.push((&fold.accu_var, Known::Nothing));
        self.variables.push((&fold.iter_var, if walks_items { range.element() } else { Known::Nothing }));
        self.variables.extend(fold.iter_var2.as_deref().map(|name| (name, range.element())));
        let checked = self.visit_all([&fold.loop_cond, &fold.loop_step, &fold.result]);
        self.variables.truncate(outer);
        checked
    }
}

fn text_of(expression: &IdedExpr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = &expression.expr { Some(text.inner()) } else { None }
}
