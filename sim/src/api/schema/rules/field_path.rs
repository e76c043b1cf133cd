//! A rule's `fieldPath`, such as `.limits['a.b']`.

use crate::api::schema::Schema;

/// The path as errors spell it, if the schema has it.
pub fn resolve(mut schema: &Schema, mut path: &str) -> Option<String> {
    let mut spelt = String::new();
    while !path.is_empty() {
        let name;
        (name, path) = next_step(path)?;
        spelt += &if schema.declares(&name) { format!(".{name}") } else { format!("[{name}]") };
        schema = schema.field(&name)?;
    }
    Some(spelt.strip_prefix('.').unwrap_or(&spelt).into())
}

fn next_step(path: &str) -> Option<(String, &str)> {
    if let Some(rest) = path.strip_prefix('.') {
        let (name, rest) = rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len()));
        return (!name.is_empty()).then(|| (name.into(), rest));
    }
    let (quoted, rest) = path.strip_prefix("['")?.split_once("']")?;
    Some((quoted.replace(r"\'", "'").replace(r"\\", r"\"), rest))
}
