//! The arguments that describe a kind cluster, and its life over the runs of one command.

use std::sync::Arc;

use clap::Args;

use super::{complain, progress, say};
use crate::{
    backend::{Image, Images, Venue},
    history::Recorder,
    session::{self, Found, Refusal, Replacements},
    status::Status,
};

#[derive(Args)]
pub struct Cluster {
    /// On kind, give each scenario a cluster of its own, and leave it in place for a look
    #[arg(long)]
    pub keep: bool,
    /// On kind, the image of the nodes
    #[arg(long, value_name = "IMAGE")]
    node_image: Option<Image>,
    /// On kind, the image for minio, mysql, mariadb, base or one under `images`, as in minio=IMAGE
    #[arg(long = "image", value_name = "NAME=IMAGE", value_parser = session::replacement)]
    images: Vec<(String, Image)>,
}

impl Cluster {
    pub fn images(&self, scenarios: &Found) -> Result<Images, Refusal> {
        Replacements { node: self.node_image.clone(), others: self.images.clone() }.for_these(scenarios)
    }

    pub fn venue(&self, scenarios: &Found) -> Result<Arc<Venue>, Refusal> {
        session::venue(scenarios, self.images(scenarios)?, self.keep)
    }
}

pub fn close(venue: &Venue) -> Status {
    let display = Arc::new(progress::Display::new("kind", true));
    let closed = venue.close(&Recorder::new(display.clone()));
    display.finish();
    closed.map(|note| note.iter().for_each(say)).map_err(complain).map_or(Status::Broken, |()| Status::AsExpected)
}
