//! Live calls that do not parse the same answer twice.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use http::uri::PathAndQuery;
use kube::{
    Api, Error, Result,
    api::{GetParams, ListParams, Patch, PatchParams},
    client::Body,
    core::{Request, Status},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{
    counted::{Counted, Readable},
    decoded::decode,
};

/// It forgets everything once it holds answers for this many different URLs.
const CAPACITY: usize = 256;

/// Gets, lists and patches as [`Api`] does, and makes the same call every time. It only spares the parsing of an
/// answer that is, byte for byte, the last one to the same URL. That is most of what an idle reconcile costs.
#[derive(Default)]
pub struct Reader(Mutex<BTreeMap<String, Cached>>);

struct Cached {
    body: Bytes,
    parsed: Arc<dyn Any + Send + Sync>,
}

#[derive(Deserialize)]
struct List<K> {
    /// Go writes an empty list as null.
    items: Option<Vec<K>>,
}

impl Reader {
    /// As [`Api::get`].
    pub async fn get<K: Readable>(&self, api: &Api<K>, name: &str) -> Result<Arc<K>> {
        let answer = ask(api, Request::new(api.resource_url()).get(name, &GetParams::default())).await?;
        self.parse_once(answer, 0, decode)
    }

    /// As [`Api::get_opt`].
    pub async fn get_opt<K: Readable>(&self, api: &Api<K>, name: &str) -> Result<Option<Arc<K>>> {
        match self.get(api, name).await {
            Err(Error::Api(status)) if status.is_not_found() => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// The items of [`Api::list`].
    pub async fn list<K: Readable>(&self, api: &Api<K>, params: &ListParams) -> Result<Arc<Vec<Arc<K>>>> {
        let answer = ask(api, Request::new(api.resource_url()).list(params)).await?;
        let items = start_of_items(&answer.json);
        self.parse_once(answer, items, |json| {
            let items = serde_json::from_str::<List<Counted<K>>>(json)?.items;
            Ok(Arc::new(items.into_iter().flatten().map(|item| item.0).collect()))
        })
    }

    /// As [`Api::patch`], for a patch that a controller repeats and that seldom changes anything.
    pub async fn patch<K: Readable>(&self, api: &Api<K>, name: &str, patch: &Patch<impl Serialize>) -> Result<Arc<K>> {
        let answer = ask(api, Request::new(api.resource_url()).patch(name, &PatchParams::default(), patch)).await?;
        self.parse_once(answer, 0, decode)
    }

    /// Two answers mean the same if they are the same but for their first `ignored` bytes.
    fn parse_once<T: Any + Send + Sync>(
        &self,
        Answer { url, json }: Answer,
        ignored: usize,
        parse: impl FnOnce(&str) -> serde_json::Result<Arc<T>>,
    ) -> Result<Arc<T>> {
        let (mut cache, body) = (self.0.lock(), json.slice(ignored..));
        let url = url.as_ref().map_or("", PathAndQuery::as_str);
        let known = cache.get(url).filter(|cached| cached.body == body);
        if let Some(parsed) = known.and_then(|cached| cached.parsed.clone().downcast().ok()) {
            return Ok(parsed);
        }
        // As text, which is how kube has it parsed, so that the two share their code.
        let text = String::from_utf8(json.into()).map_err(Error::FromUtf8)?;
        let parsed = parse(&text).map_err(Error::SerdeError)?;
        if cache.len() >= CAPACITY {
            cache.clear();
        }
        cache.insert(url.into(), Cached { body, parsed: parsed.clone() });
        Ok(parsed)
    }
}

/// A list's own version comes before its items, and moves with every change anywhere in the cluster.
fn start_of_items(list: &[u8]) -> usize {
    list.windows(8).position(|window| window == br#""items":"#).unwrap_or(0)
}

struct Answer {
    url: Option<PathAndQuery>,
    json: Bytes,
}

/// As [`kube::Client::request_text`], without its copy of the answer.
async fn ask<K: Readable>(
    api: &Api<K>,
    request: std::result::Result<http::Request<Vec<u8>>, kube::core::request::Error>,
) -> Result<Answer> {
    let request = request.map_err(Error::BuildRequest)?;
    let url = request.uri().path_and_query().cloned();
    let response = api.clone().into_client().send(request.map(Body::from)).await?;
    let (code, json) = (response.status(), response.into_body().collect_bytes().await?);
    if !code.is_client_error() && !code.is_server_error() {
        return Ok(Answer { url, json });
    }
    // A proxy's refusal need not be a Status.
    let in_words = |_| Status::failure(String::from_utf8_lossy(&json).trim(), "Unknown").with_code(code.as_u16());
    Err(Error::Api(serde_json::from_slice(&json).unwrap_or_else(in_words).boxed()))
}
