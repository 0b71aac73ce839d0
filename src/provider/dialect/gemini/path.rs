//! The paths of Google's APIs, which differ between Google AI and Vertex.

use std::fmt::Display;

use crate::provider::dialect::common::request::url_escape;
use crate::provider::{Hosting, Target};

pub fn api_version(target: &Target) -> impl Display {
    let default = match target.hosting {
        Hosting::Direct => "v1",
        _ => "v1beta1",
    };
    url_escape(target.quirks.api_version.as_deref().unwrap_or(default))
}

/// Returns what both of Google's dialects put before a resource's name.
pub fn resource_prefix(target: &Target) -> String {
    let version = api_version(target);
    match target.hosting.vertex_parent() {
        Some(parent) => format!("/{version}/{parent}"),
        None => format!("/{version}"),
    }
}

pub fn stream_generate_content(target: &Target) -> String {
    let prefix = resource_prefix(target);
    let publisher = match target.hosting {
        Hosting::Direct => "",
        _ => "/publishers/google",
    };
    let model = url_escape(target.wire_id.trim_start_matches("models/"));
    format!("{prefix}{publisher}/models/{model}:streamGenerateContent?alt=sse")
}
