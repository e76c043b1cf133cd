//! `shakedown schema`.

use std::sync::Arc;

use crate::{
    cli::{Ending, broken, output::print},
    extension::Extensions,
    scenario::schema,
    status::Status,
};

pub fn run(extensions: &Arc<Extensions>) -> Ending {
    print(&text(extensions)).map_err(broken)?;
    Ok(Status::AsExpected)
}

pub fn text(extensions: &Arc<Extensions>) -> String {
    format!("{:#}", schema::of(extensions))
}
