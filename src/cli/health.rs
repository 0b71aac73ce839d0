//! `turnpike health`: a probe for containers that have no other gRPC client.

use std::time::Duration;

use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use super::{Outcome, Remote, output};

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> Outcome {
    let mut client = HealthClient::new(args.remote.connect().await?);
    let reply = tokio::time::timeout(PATIENCE, client.check(HealthCheckRequest::default())).await;
    match reply
        .map_err(|_| format!("no answer within {PATIENCE:?}"))??
        .get_ref()
        .status()
    {
        ServingStatus::Serving => output::print("serving"),
        _ => Err("the server is up, but not serving".into()),
    }
}
