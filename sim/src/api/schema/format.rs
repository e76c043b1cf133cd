//! The values of `format` that are checked. A real server checks none of an integer's, not even `int32`.

use std::sync::LazyLock;

use k8s_openapi::jiff::civil::Date;
use regex::Regex;
use serde_json::Value;

use crate::api::OrBug;

#[derive(Clone, Copy)]
pub enum Format {
    Byte,
    Date,
    DateTime,
    Uuid,
}

static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let base64 = "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{4})$";
    let time = "^(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:.[0-9]+)?(?:[zZ]|[+-][0-9]{2}:[0-9]{2})$";
    let uuid = "^[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}$";
    [base64, "^[0-9]{4}-[0-9]{2}-[0-9]{2}$", time, uuid]
        .map(|pattern| Regex::new(pattern).ok().or_bug("the pattern is sound"))
});

impl Format {
    pub fn read(schema: &Value) -> Option<Self> {
        Some(match (schema["type"].as_str()?, schema["format"].as_str()?) {
            ("string", "byte") => Self::Byte,
            ("string", "date") => Self::Date,
            ("string", "date-time" | "datetime") => Self::DateTime,
            ("string", "uuid") => Self::Uuid,
            _ => return None,
        })
    }

    pub fn admits(self, text: &str) -> bool {
        let [base64, date, time, uuid] = &*PATTERNS;
        let is_date = |text: &str| date.is_match(text) && text.parse::<Date>().is_ok();
        match self {
            Self::Byte => base64.is_match(text),
            Self::Date => is_date(text),
            Self::DateTime => {
                text.split_once(['T', 't']).is_some_and(|(day, hour)| is_date(day) && time.is_match(hour))
            }
            Self::Uuid => uuid.is_match(text),
        }
    }
}
