//! The files of `--out`, read back by parsers that are not ours.

mod compare;
mod formats;

use super::*;
use crate::{
    runner::tests::{chart, scenario},
    scenario::parse_one,
};

fn entry(name: &str, standing: Standing) -> Entry {
    Entry::new(name, Path::new("it.yaml"), standing, "So it went.")
}
