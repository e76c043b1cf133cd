//! The arguments that describe a kind cluster, and its life over the runs of one command.

use std::{path::PathBuf, sync::Arc};

use clap::Args;

use super::{complain, progress, say, selection::Refusal, status::Status};
use crate::{
    backend::{Image, ImageRole, Images, Venue},
    history::Recorder,
    scenario::Scenario,
    systems,
};

#[derive(Args)]
pub struct Cluster {
    /// On kind, give each scenario a cluster of its own, and leave it in place for a look
    #[arg(long)]
    pub keep: bool,
    /// On kind, the image of the nodes
    #[arg(long, value_name = "IMAGE")]
    node_image: Option<Image>,
    /// On kind, the image for minio, mysql, mariadb or base, as in minio=IMAGE
    #[arg(long = "image", value_name = "SYSTEM=IMAGE", value_parser = system_image)]
    images: Vec<(ImageRole, Image)>,
}

fn system_image(text: &str) -> Result<(ImageRole, Image), String> {
    let known = || systems::image_roles().map(ImageRole::flag).collect::<Vec<_>>().join(", ");
    let (name, image) = text.split_once('=').ok_or_else(|| format!("write {}", known()))?;
    let role = systems::image_roles().find(|role| role.name == name);
    let role = role.ok_or_else(|| format!("no system is called {name:?}: write {}", known()))?;
    Ok((role, image.parse::<Image>().map_err(|error| error.to_string())?))
}

impl Cluster {
    /// Nothing is made until the first run.
    pub fn venue(&self, scenarios: &[(PathBuf, Scenario)]) -> Result<Arc<Venue>, Refusal> {
        let refusal = |(path, scenario): &(PathBuf, Scenario)| {
            Some(format!("{}: the action {} runs only in the simulator", path.display(), scenario.simulator_only()?))
        };
        let refusals: Vec<_> = scenarios.iter().filter_map(refusal).collect();
        if !refusals.is_empty() {
            return Err(refusals);
        }
        let node = self.node_image.clone().map(|image| (ImageRole::NODE, image));
        let images = Images(self.images.iter().cloned().chain(node).collect());
        Ok(Arc::new(Venue::new(images, self.keep, scenarios.iter().map(|(_, scenario)| scenario))))
    }
}

pub fn close(venue: &Venue) -> Status {
    let display = Arc::new(progress::Display::new("kind", true));
    let closed = venue.close(&Recorder::new(display.clone()));
    display.finish();
    closed.map(|note| note.iter().for_each(say)).map_err(complain).map_or(Status::Broken, |()| Status::AsExpected)
}
