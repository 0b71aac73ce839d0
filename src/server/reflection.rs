//! Reflection. It is built on first use, as its copies of the descriptors take megabytes.

use std::sync::LazyLock;

use tonic::service::Routes;
use tonic_reflection::server::{Builder, Error};

use crate::proto::DESCRIPTORS;

pub const PATH: &str = "/grpc.reflection.";

pub fn routes() -> Routes {
    static ROUTES: LazyLock<Routes> = LazyLock::new(|| {
        build()
            .inspect_err(|error| tracing::error!(%error, "there is no reflection"))
            .unwrap_or_default()
    });
    ROUTES.clone()
}

fn build() -> Result<Routes, Error> {
    let builder = || {
        Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    Ok(Routes::new(builder().build_v1()?)
        .add_service(builder().build_v1alpha()?)
        .prepare())
}
