//! The one cluster that serves all the runs of a command. It is made for the first, and reset for each after it.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::runtime::Builder;

use super::{ImageRole, Images, Kind, KindError, Site, rig::Rig};
use crate::{
    error::{Error, Result},
    history::Recorder,
    scenario::Scenario,
};

/// Far more than one Docker host runs well.
const MOST_WORKERS: u32 = 50;

pub struct Venue {
    images: Images,
    /// Each run then has a cluster of its own, which stays.
    keep: bool,
    /// Enough for the largest scenario.
    workers: u32,
    site: Mutex<Option<Arc<Site>>>,
    rig: Mutex<Option<Arc<Rig>>>,
}

impl Venue {
    pub fn new<'a>(images: Images, keep: bool, scenarios: impl IntoIterator<Item = &'a Scenario>) -> Self {
        let sizes = scenarios.into_iter().map(Scenario::most_nodes).filter(|workers| *workers <= MOST_WORKERS);
        Self { images, keep, workers: sizes.max().unwrap_or(1), site: Mutex::default(), rig: Mutex::default() }
    }

    /// The cluster as the scenario expects to find it.
    pub async fn stage(&self, scenario: &Scenario, recorder: &Recorder) -> Result<Kind> {
        if scenario.most_nodes() > MOST_WORKERS {
            return Err(KindError::TooManyNodes { wanted: scenario.most_nodes(), most: MOST_WORKERS }.into());
        }
        let site = self.checked_site(scenario, recorder).await?;
        // It is put back only once it has been reset, so one that cannot be is not used again.
        let used = self.rig.lock().take();
        let rig = match used {
            Some(rig) => match reset(&rig, scenario, recorder).await {
                Ok(()) => rig,
                Err(error) => {
                    recorder.phase(&format!("replacing the cluster, which could not be reset: {error}"));
                    site.remove(recorder).await?;
                    *self.site.lock() = None;
                    // An image that was built for the cluster went with it.
                    self.checked_site(scenario, recorder).await?;
                    self.build(scenario, recorder).await?
                }
            },
            None => self.build(scenario, recorder).await?,
        };
        *self.rig.lock() = Some(rig.clone());
        let kind = Kind::on(rig, scenario.seed).await?;
        *kind.rig.bespoke_since.lock() = scenario.is_bespoke().then(|| kind.clock.stamp().0);
        Ok(kind)
    }

    /// With all that the scenario needs of Docker.
    async fn checked_site(&self, scenario: &Scenario, recorder: &Recorder) -> Result<Arc<Site>> {
        recorder.phase("checking Docker, kind and the images");
        let site = self.site()?;
        site.check_tools().await?;
        site.fetch_image(ImageRole::NODE).await?;
        for role in scenario.image_roles() {
            site.fetch_image(role).await?;
        }
        for (_, blueprint) in scenario.systems.iter() {
            blueprint.vet_image(&site).await?;
        }
        Ok(site)
    }

    async fn build(&self, scenario: &Scenario, recorder: &Recorder) -> Result<Arc<Rig>> {
        let (site, workers) = (self.site()?, if self.keep { scenario.most_nodes() } else { self.workers });
        site.check_inotify(workers).await?;
        recorder.phase(&format!("creating the cluster {}", site.name));
        let rig = Rig::build(site, workers, scenario.timings).await?;
        rig.arrange(scenario, recorder).await?;
        Ok(Arc::new(rig))
    }

    fn site(&self) -> Result<Arc<Site>> {
        let mut site = self.site.lock();
        match &*site {
            Some(site) => Ok(site.clone()),
            None => Ok(site.insert(Arc::new(Site::new(self.images.clone())?)).clone()),
        }
    }

    /// Lets go of a cluster that cannot serve another run. Tells how to look at one that is kept.
    pub fn after_run(&self, recorder: &Recorder) -> Result<Option<String>> {
        if self.keep || self.rig.lock().is_none() { self.close(recorder) } else { Ok(None) }
    }

    /// Needs every run's runtime to have gone, and with it every child process that could still be building.
    pub fn close(&self, recorder: &Recorder) -> Result<Option<String>> {
        *self.rig.lock() = None;
        let Some(site) = self.site.lock().take() else { return Ok(None) };
        if self.keep {
            return Ok(site.keep());
        }
        let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::Runtime)?;
        Ok(runtime.block_on(site.remove(recorder)).map(|()| None)?)
    }
}

async fn reset(rig: &Rig, scenario: &Scenario, recorder: &Recorder) -> Result<()> {
    recorder.phase("resetting the cluster");
    rig.clear().await?;
    rig.arrange(scenario, recorder).await
}
