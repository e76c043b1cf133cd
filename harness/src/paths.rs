//! Paths as users give them.

use std::path::Path;

/// Never empty, so that it can be opened.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
