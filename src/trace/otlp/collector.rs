//! Sends export requests to an OpenTelemetry collector, over gRPC or HTTP.

use http::Extensions;
use http::header::CONTENT_TYPE;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_client::TraceServiceClient;
use prost::Message;
use tonic::metadata::MetadataMap;
use tonic::transport::{self, Channel, ClientTlsConfig};
use url::Url;

use crate::config::Environment;
use crate::failure::Faults;
use crate::limits::Limits;
use crate::outbound::endpoint::{Endpoint, EndpointFactory};
use crate::outbound::proxy;
use crate::proto::config::{Otlp, OtlpProtocol};
use crate::trace::sink::SinkError;

/// A client of the configured collector. It connects at its first export.
pub(super) struct Collector {
    endpoint: Endpoint,
    protocol: Protocol,
}

enum Protocol {
    Grpc(Box<TraceServiceClient<Channel>>),
    Http,
}

impl Collector {
    pub fn new(config: &Otlp, environment: &Environment, faults: &mut Faults) -> Option<Self> {
        let limits = Limits::default();
        let mut endpoint = EndpointFactory::new(environment, &limits).endpoint(
            &config.url,
            &config.headers_env,
            "otlp",
            faults,
        )?;

        let protocol = if config.protocol() == OtlpProtocol::Grpc {
            let channel = faults.check("otlp.url", lazy_channel(&endpoint.url))?;
            Protocol::Grpc(Box::new(TraceServiceClient::new(channel)))
        } else {
            if endpoint.url.path() == "/" {
                endpoint.url.set_path("/v1/traces");
            }
            Protocol::Http
        };
        Some(Self { endpoint, protocol })
    }

    pub async fn export(&mut self, export: ExportTraceServiceRequest) -> Result<(), SinkError> {
        match &mut self.protocol {
            Protocol::Grpc(client) => export_by_grpc(client, &self.endpoint, export).await,
            Protocol::Http => export_by_http(&self.endpoint, export).await,
        }
    }
}

async fn export_by_grpc(
    client: &mut TraceServiceClient<Channel>,
    endpoint: &Endpoint,
    export: ExportTraceServiceRequest,
) -> Result<(), SinkError> {
    let metadata = MetadataMap::from_headers(endpoint.headers.clone()?);
    let request = tonic::Request::from_parts(metadata, Extensions::default(), export);
    match client.export(request).await {
        Ok(_) => Ok(()),
        Err(status) => Err(endpoint.mask(status.to_string()).into()),
    }
}

async fn export_by_http(
    endpoint: &Endpoint,
    export: ExportTraceServiceRequest,
) -> Result<(), SinkError> {
    let request = endpoint
        .client
        .post(endpoint.url.clone())
        .headers(endpoint.headers.clone()?)
        .header(CONTENT_TYPE, "application/x-protobuf")
        .body(export.encode_to_vec());
    let response = request.send().await.map_err(reqwest::Error::without_url)?;

    let status = response.status();
    if !status.is_success() {
        return Err(format!("the collector answered HTTP {status}").into());
    }
    Ok(())
}

fn lazy_channel(url: &Url) -> Result<Channel, transport::Error> {
    let mut builder = transport::Endpoint::from_shared(url.to_string())?;
    if url.scheme() == "https" {
        builder = builder.tls_config(ClientTlsConfig::new().with_native_roots())?;
    }

    let Some(proxy) = proxy::for_url(url) else {
        return Ok(builder.connect_lazy());
    };
    let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
    if let Some(login) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(login.clone());
    }
    Ok(builder.connect_with_connector_lazy(tunnel))
}
