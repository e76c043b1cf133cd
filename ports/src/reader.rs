//! Live calls that do not parse the same answer twice.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use kube::{
    Api, Error, Resource, Result,
    api::{GetParams, ListParams, Patch, PatchParams},
    core::Request,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// It forgets everything once it has heard answers to this many different questions.
const MEMORY: usize = 256;

/// Gets, lists and patches as [`Api`] does, and makes the same call every time. It only spares the parsing of an
/// answer that is, byte for byte, the last one to the same question. That is most of what an idle pass costs.
#[derive(Default)]
pub struct Reader(Mutex<BTreeMap<String, Heard>>);

/// A kind of object that a [`Reader`] can read.
pub trait Readable: Resource + Clone + DeserializeOwned + Send + Sync + 'static {}

impl<K: Resource + Clone + DeserializeOwned + Send + Sync + 'static> Readable for K {}

struct Heard {
    text: String,
    meaning: Arc<dyn Any + Send + Sync>,
}

#[derive(Deserialize)]
struct List<K> {
    /// Go writes an empty list as null.
    items: Option<Vec<K>>,
}

impl Reader {
    /// As [`Api::get`].
    pub async fn get<K: Readable>(&self, api: &Api<K>, name: &str) -> Result<Arc<K>> {
        let request = Request::new(api.resource_url()).get(name, &GetParams::default());
        let (question, text) = ask(api, request).await?;
        self.understand(question, text, |text| text, |text| serde_json::from_str(text))
    }

    /// As [`Api::get_opt`].
    pub async fn get_opt<K: Readable>(&self, api: &Api<K>, name: &str) -> Result<Option<Arc<K>>> {
        match self.get(api, name).await {
            Err(Error::Api(status)) if status.is_not_found() => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// The items of [`Api::list`].
    pub async fn list<K: Readable>(&self, api: &Api<K>, params: &ListParams) -> Result<Arc<Vec<K>>> {
        let (question, text) = ask(api, Request::new(api.resource_url()).list(params)).await?;
        self.understand(question, text, from_items_on, |text| {
            Ok(serde_json::from_str::<List<K>>(text)?.items.unwrap_or_default())
        })
    }

    /// As [`Api::patch`], for a patch that a routine repeats and that seldom changes anything.
    pub async fn patch<K: Readable>(&self, api: &Api<K>, name: &str, patch: &Patch<impl Serialize>) -> Result<Arc<K>> {
        let request = Request::new(api.resource_url()).patch(name, &PatchParams::default(), patch);
        let (question, text) = ask(api, request).await?;
        self.understand(question, text, |text| text, |text| serde_json::from_str(text))
    }

    /// Two texts mean the same if their `essence` is the same.
    fn understand<T: Any + Send + Sync>(
        &self,
        question: String,
        text: String,
        essence: fn(&str) -> &str,
        parse: fn(&str) -> serde_json::Result<T>,
    ) -> Result<Arc<T>> {
        let mut memory = self.0.lock();
        let known = memory.get(&question).filter(|heard| essence(&heard.text) == essence(&text));
        if let Some(meaning) = known.and_then(|heard| heard.meaning.clone().downcast().ok()) {
            return Ok(meaning);
        }
        let meaning = Arc::new(parse(&text).map_err(Error::SerdeError)?);
        if memory.len() >= MEMORY {
            memory.clear();
        }
        memory.insert(question, Heard { text, meaning: meaning.clone() });
        Ok(meaning)
    }
}

/// A list's own version comes before its items, and moves with every change anywhere in the cluster.
fn from_items_on(list: &str) -> &str {
    list.split_once(r#""items":"#).map_or(list, |(_, items)| items)
}

async fn ask<K: Readable>(
    api: &Api<K>,
    request: std::result::Result<http::Request<Vec<u8>>, kube::core::request::Error>,
) -> Result<(String, String)> {
    let request = request.map_err(Error::BuildRequest)?;
    let question = request.uri().path_and_query().map(|path| path.as_str().into()).unwrap_or_default();
    Ok((question, api.clone().into_client().request_text(request).await?))
}
