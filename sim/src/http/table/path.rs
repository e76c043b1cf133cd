//! The part of Kubernetes' JSONPath that printer columns use: fields, indices, wildcards and tests of equality.

use serde_json::Value;

use super::row::items;

pub struct Path(Vec<Step>);

enum Step {
    Field(String),
    /// A negative one counts from the end.
    Index(isize),
    Each,
    /// The items whose field is, or is not, this value.
    Where {
        field: Path,
        value: Value,
        is_equal: bool,
    },
}

impl Path {
    /// `None` if the text is beyond this part of the language.
    pub fn parse(mut text: &str) -> Option<Self> {
        let mut steps = Vec::new();
        while !text.is_empty() {
            let step;
            (step, text) = match text.strip_prefix('[') {
                Some(rest) => rest.split_once(']').and_then(|(inside, rest)| Some((bracketed(inside)?, rest)))?,
                None => dotted(text.strip_prefix('.')?)?,
            };
            steps.push(step);
        }
        Some(Self(steps))
    }

    pub fn first<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        let advance = |found: Vec<&'a Value>, step: &Step| found.into_iter().flat_map(|at| step.take(at)).collect();
        self.0.iter().fold(vec![root], advance).first().copied()
    }
}

/// A field's name, in which a backslash escapes a dot, and what follows it.
fn dotted(text: &str) -> Option<(Step, &str)> {
    let ends = |(at, character): &(usize, char)| matches!(character, '.' | '[') && !text[..*at].ends_with('\\');
    let (name, rest) = text.split_at(text.char_indices().find(ends).map_or(text.len(), |(at, _)| at));
    match name {
        "*" => Some((Step::Each, rest)),
        _ if name.is_empty() || name.contains([' ', ',', '@', '$', '{', '}', ']']) => None,
        _ => Some((Step::Field(name.replace('\\', "")), rest)),
    }
}

fn bracketed(inside: &str) -> Option<Step> {
    if let Some(test) = inside.strip_prefix("?(").and_then(|test| test.strip_suffix(')')) {
        let sides = |sign, is_equal| test.split_once(sign).map(|(field, value)| (field.trim(), value.trim(), is_equal));
        let (field, value, is_equal) = sides("==", true).or(sides("!=", false))?;
        let value = quoted(value).map(Value::from).or_else(|| value.parse().ok())?;
        return Some(Step::Where { field: Path::parse(field.strip_prefix('@')?)?, value, is_equal });
    }
    match (inside, quoted(inside)) {
        ("*", _) => Some(Step::Each),
        (_, Some(name)) => dotted(name).and_then(|(step, rest)| rest.is_empty().then_some(step)),
        // The last item is commonly written as a slice.
        ("-1:", _) => Some(Step::Index(-1)),
        _ => inside.parse().ok().map(Step::Index),
    }
}

fn quoted(text: &str) -> Option<&str> {
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

impl Step {
    fn take<'a>(&self, from: &'a Value) -> Vec<&'a Value> {
        let list = items(from);
        match self {
            Self::Field(name) => Vec::from_iter(from.get(name)),
            Self::Index(index) => {
                let at = usize::try_from(*index).ok().or(list.len().checked_add_signed(*index));
                Vec::from_iter(at.and_then(|at| list.get(at)))
            }
            Self::Each => from.as_object().map_or_else(|| list.iter().collect(), |map| map.values().collect()),
            Self::Where { field, value, is_equal } => list
                .iter()
                .filter(|item| field.first(item).is_some_and(|found| (found == value) == *is_equal))
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_finds_its_first_match() {
        let object = json!({"a.b/c": 1, "list": [{"type": "A", "n": 2}, {"type": "B", "n": 3}]});
        let cases = [
            (r".a\.b/c", Some(1)),
            (r"['a\.b/c']", Some(1)),
            (".list[*].n", Some(2)),
            (".list[1].n", Some(3)),
            (".list[-1:].n", Some(3)),
            (r#".list[?(@.type=="B")].n"#, Some(3)),
            (".list[?(@.type != 'A')].n", Some(3)),
            (".list[?(@.n==2)].n", Some(2)),
            (".list[2].n", None),
            (".list[-3].n", None),
            (".missing.n", None),
        ];
        for (text, expected) in cases {
            assert_eq!(Path::parse(text).unwrap().first(&object).and_then(Value::as_i64), expected, "{text}");
        }
    }

    #[test]
    fn the_rest_of_the_language_is_refused() {
        for text in ["a", "..a", ".a[", ".a[0:2]", ".a[0,1]", ".a[?(@.n>1)]", ".a[?(@.n)]", ".a}{.b"] {
            assert!(Path::parse(text).is_none(), "{text}");
        }
    }
}
