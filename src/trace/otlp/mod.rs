//! The sink that sends turns to an OpenTelemetry collector.

mod messages;
mod spans;

use std::time::Duration;

use http::header::CONTENT_TYPE;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_client::TraceServiceClient;
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;
use tonic::metadata::MetadataMap;
use tonic::transport::{Channel, ClientTlsConfig};

use super::{SinkError, TraceSink};
use crate::config::Environment;
use crate::failure::Faults;
use crate::limits::Limits;
use crate::outbound::endpoint::{Endpoint, Endpoints};
use crate::outbound::proxy;
use crate::proto::config::{self, OtlpProtocol};
use crate::proto::trace::TraceRecord;

const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);
/// Half of what a collector takes by default.
const EXPORT_BYTES: usize = 2 * 1024 * 1024;

pub(super) struct Otlp {
    endpoint: Endpoint,
    grpc: Option<TraceServiceClient<Channel>>,
    resource: Resource,
}

impl Otlp {
    pub fn new(
        config: &config::Otlp,
        environment: &Environment,
        faults: &mut Faults,
    ) -> Option<Self> {
        let limits = Limits::default();
        let mut endpoint = Endpoints::new(environment, &limits).endpoint(
            &config.url,
            &config.headers_env,
            "otlp",
            faults,
        )?;
        let mut grpc = None;
        if config.protocol() == OtlpProtocol::Grpc {
            grpc = Some(TraceServiceClient::new(
                faults.check("otlp.url", channel(&endpoint.url))?,
            ));
        } else if endpoint.url.path() == "/" {
            endpoint.url.set_path("/v1/traces");
        }
        let service = if config.service_name.is_empty() {
            "turnpike"
        } else {
            &config.service_name
        };
        let mut attributes = spans::Attributes::default();
        attributes
            .text("service.name", service)
            .text("service.version", env!("CARGO_PKG_VERSION"));
        Some(Self {
            endpoint,
            grpc,
            resource: Resource {
                attributes: attributes.0,
                ..Default::default()
            },
        })
    }

    async fn export(&mut self, spans: Vec<Span>) -> Result<(), SinkError> {
        let (headers, export) = (self.endpoint.headers.clone()?, self.request(spans));
        if let Some(client) = &mut self.grpc {
            let request = tonic::Request::from_parts(
                MetadataMap::from_headers(headers),
                Default::default(),
                export,
            );
            client
                .export(request)
                .await
                .map_err(|status| self.endpoint.mask(status.to_string()))?;
            return Ok(());
        }
        let request = self
            .endpoint
            .client
            .post(self.endpoint.url.clone())
            .headers(headers);
        let request = request
            .header(CONTENT_TYPE, "application/x-protobuf")
            .body(export.encode_to_vec());
        let status = request
            .send()
            .await
            .map_err(reqwest::Error::without_url)?
            .status();
        if status.is_success() {
            Ok(())
        } else {
            Err(format!("the collector answered HTTP {status}").into())
        }
    }

    fn request(&self, spans: Vec<Span>) -> ExportTraceServiceRequest {
        let version = env!("CARGO_PKG_VERSION").into();
        let scope = InstrumentationScope {
            name: "turnpike".into(),
            version,
            ..Default::default()
        };
        let resource_spans = ResourceSpans {
            resource: Some(self.resource.clone()),
            scope_spans: vec![ScopeSpans {
                scope: Some(scope),
                spans,
                ..Default::default()
            }],
            ..Default::default()
        };
        ExportTraceServiceRequest {
            resource_spans: vec![resource_spans],
        }
    }
}

impl TraceSink for Otlp {
    fn name(&self) -> &'static str {
        "otlp"
    }

    async fn write(&mut self, records: Vec<TraceRecord>) -> Result<(), SinkError> {
        let exports = tokio::task::spawn_blocking(move || exports(&records)).await?;
        for spans in exports {
            tokio::time::timeout(EXPORT_TIMEOUT, self.export(spans)).await??;
        }
        Ok(())
    }
}

fn exports(records: &[TraceRecord]) -> Vec<Vec<Span>> {
    let (mut exports, mut bytes) = (Vec::<Vec<Span>>::new(), 0);
    for span in records.iter().flat_map(spans::of_turn) {
        let length = span.encoded_len();
        bytes += length;
        match exports.last_mut() {
            Some(export) if bytes <= EXPORT_BYTES => export.push(span),
            _ => {
                exports.push(vec![span]);
                bytes = length;
            }
        }
    }
    exports
}

fn channel(url: &url::Url) -> Result<Channel, tonic::transport::Error> {
    let mut endpoint = tonic::transport::Endpoint::from_shared(url.to_string())?;
    if url.scheme() == "https" {
        endpoint = endpoint.tls_config(ClientTlsConfig::new().with_native_roots())?;
    }
    let Some(proxy) = proxy::for_url(url) else {
        return Ok(endpoint.connect_lazy());
    };
    let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
    if let Some(login) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(login.clone());
    }
    Ok(endpoint.connect_with_connector_lazy(tunnel))
}

#[cfg(test)]
mod tests;
