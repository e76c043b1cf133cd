//! An object behind a reference count from the moment that it is parsed.
//!
//! A pod takes kilobytes, and a watch moves each of its events a dozen times.

use std::{borrow::Cow, sync::Arc};

use kube::{Api, Resource, api::ObjectMeta, core::DynamicResourceScope};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::value::RawValue;

use crate::decoded::decode;

/// A kind of object that can be read and shared.
pub trait Readable: Resource + Clone + DeserializeOwned + Send + Sync + 'static {}

impl<K: Resource + Clone + DeserializeOwned + Send + Sync + 'static> Readable for K {}

/// Stands in for `K` in a list or a watch. An event must have its type before its object, as an API server writes it.
#[derive(Clone, Debug)]
pub struct Counted<K>(pub Arc<K>);

impl<K: Readable> Counted<K> {
    /// It is for lists and watches, which need to know only the URL.
    pub fn api(plain: Api<K>) -> Api<Self> {
        let url = plain.resource_url().into();
        Api::all_with(plain.into_client(), &url)
    }
}

impl<'de, K: Readable> Deserialize<'de> for Counted<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        decode(<&RawValue>::deserialize(deserializer)?.get()).map(Self).map_err(D::Error::custom)
    }
}

impl<K: Readable> Resource for Counted<K> {
    /// The URL of the collection.
    type DynamicType = String;
    type Scope = DynamicResourceScope;

    fn url_path(url: &String, _: Option<&str>) -> String {
        url.clone()
    }

    fn kind(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn group(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn version(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn plural(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn meta(&self) -> &ObjectMeta {
        self.0.meta()
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        Arc::make_mut(&mut self.0).meta_mut()
    }
}
