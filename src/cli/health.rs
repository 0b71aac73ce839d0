//! `turnpike health`: a probe for containers that have no other gRPC client.

use std::time::Duration;

use tokio::time::timeout;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use super::remote::Remote;
use super::{CommandResult, output};

const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> CommandResult {
    let mut client = HealthClient::new(args.remote.connect().await?);
    let check = client.check(HealthCheckRequest::default());
    let Ok(response) = timeout(TIMEOUT, check).await else {
        return Err(format!("no answer within {TIMEOUT:?}").into());
    };
    match response?.get_ref().status() {
        ServingStatus::Serving => output::print("serving"),
        _ => Err("the server is up, but not serving".into()),
    }
}
