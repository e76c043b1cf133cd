//! Keeps users' text from steering a terminal or faking a line.

use std::fmt::{self, Write};

/// Shows control characters, and those that reorder text, as escapes.
pub struct Plain<'a>(pub &'a str);

impl fmt::Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            let steers = c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if steers { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }
        })
    }
}
