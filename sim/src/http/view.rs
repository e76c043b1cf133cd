//! Answers that show objects as something else: their metadata alone, or the rows of a table.
//!
//! A view is made from the finished JSON, so that a call that wants none pays nothing for it.

use serde_json::{Value, json};

use super::{
    accept::{Shape, not_acceptable},
    call::Call,
    partial::{self, META_VERSION, metadata_of},
    table::{Heading, Table},
};
use crate::api::{Api, ApiError, Result, to_json};

pub enum View {
    Metadata,
    MetadataList,
    Table(Table),
}

impl View {
    /// `None` if the caller wants objects as they are.
    pub fn of(api: &Api, call: &Call) -> Result<Option<Self>> {
        Ok(Some(match call.shape {
            Shape::Whole | Shape::AggregatedDiscovery => return Ok(None),
            Shape::Table => Self::Table(Table::of(api, call)?),
            Shape::Metadata if call.is_answered_with_a_list() => {
                return Err(not_acceptable("you requested PartialObjectMetadata, but the requested object is a list"));
            }
            Shape::MetadataList if !call.is_answered_with_a_list() => {
                let why = "you requested PartialObjectMetadataList, but the requested object is not a list";
                return Err(not_acceptable(why));
            }
            Shape::Metadata => Self::Metadata,
            Shape::MetadataList => Self::MetadataList,
        }))
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Metadata => partial::KIND,
            Self::MetadataList => "PartialObjectMetadataList",
            Self::Table(_) => "Table",
        }
    }

    /// `json` is an object, a list or a status.
    pub fn show(&self, json: &[u8], heading: Heading) -> Result<Vec<u8>> {
        // A list can be too deep for the parser, though none of its objects is.
        let whole: Value =
            serde_json::from_slice(json).map_err(|_| ApiError::not_modelled("a view of so deep an object"))?;
        if whole["kind"] == "Status" && whole["apiVersion"] == "v1" {
            return Ok(json.into());
        }
        let shown = match self {
            Self::Metadata => metadata_of(&whole),
            Self::MetadataList => {
                let items: Vec<_> = whole["items"].as_array().into_iter().flatten().map(metadata_of).collect();
                json!({"apiVersion": META_VERSION, "kind": self.kind(), "metadata": whole["metadata"], "items": items})
            }
            Self::Table(table) => table.show(&whole, heading),
        };
        Ok(to_json(&shown))
    }
}
