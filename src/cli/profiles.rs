//! `turnpike profiles`.

use std::path::PathBuf;

use super::output::{print, print_json, table};
use super::remote::Connection;
use super::target::Own;
use super::{Outcome, Remote, Source};
use crate::config::yaml;
use crate::proto::profile_service_client::ProfileServiceClient;
use crate::proto::{self as pb, ProfileView};

type Client = ProfileServiceClient<Connection>;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    remote: Remote,
    /// Print a line of JSON for each profile
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the profiles (the default)
    List,
    /// Show a profile as JSON
    Show {
        /// The profile's id
        id: String,
        /// With its system text and guards. Needs the `admin` scope
        #[arg(long)]
        full: bool,
    },
    /// Register the `profiles` and `schemas` of a YAML or JSON file on a running server
    Put {
        /// It is written as a config file is
        file: PathBuf,
    },
    /// Delete a registered profile from a running server
    Delete {
        /// The profile's id
        id: String,
    },
}

pub async fn run(args: Args) -> Outcome {
    let changes = matches!(
        args.action,
        Some(Action::Put { .. } | Action::Delete { .. })
    );
    if changes || args.remote.server.is_some() || args.source.config.is_none() {
        return act(&args, Client::new(args.remote.connect().await?)).await;
    }
    let (own, connection) = Own::start(args.source.load()?).await?;
    act(&args, Client::new(connection))
        .await
        .and(own.stop().await)
}

async fn act(args: &Args, mut client: Client) -> Outcome {
    match &args.action {
        None | Some(Action::List) => list(client, args.json).await,
        Some(Action::Show { id, full }) => {
            let view = if *full {
                ProfileView::Full
            } else {
                ProfileView::Basic
            };
            let profile = client
                .get_profile(pb::GetProfileRequest {
                    id: id.clone(),
                    view: view.into(),
                })
                .await?
                .into_inner()
                .profile;
            let json: serde_json::Value =
                serde_json::from_str(&crate::json::to_string(&profile.unwrap_or_default())?)?;
            if args.json {
                print(json)
            } else {
                print(format_args!("{json:#}"))
            }
        }
        Some(Action::Put { file }) => {
            let (request, _) =
                yaml::parse_located::<pb::PutProfilesRequest>(&yaml::read_file(file)?, Some(file))?;
            let put = client.put_profiles(request).await?.into_inner();
            if args.json {
                print_json(&put)
            } else {
                table(
                    ["PROFILE", "REVISION"],
                    put.revisions.into_iter().map(Into::into),
                )
            }
        }
        Some(Action::Delete { id }) => Ok(client
            .delete_profile(pb::DeleteProfileRequest { id: id.clone() })
            .await
            .map(drop)?),
    }
}

async fn list(mut client: Client, json: bool) -> Outcome {
    let (mut all, mut request) = (
        pb::ListProfilesResponse::default(),
        pb::ListProfilesRequest::default(),
    );
    loop {
        let page = client.list_profiles(request.clone()).await?.into_inner();
        all.profiles.extend(page.profiles);
        all.revisions.extend(page.revisions);
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            break;
        }
    }
    if json {
        return all.profiles.iter().try_for_each(print_json);
    }
    let row = |profile: pb::Profile| {
        let revision = all.revisions.remove(&profile.id).unwrap_or_default();
        [
            profile.id,
            revision,
            profile.model.unwrap_or_default().allow.join(", "),
            profile.tools.unwrap_or_default().allow.join(", "),
        ]
    };
    table(
        ["PROFILE", "REVISION", "MODELS", "TOOLS"],
        all.profiles.into_iter().map(row),
    )
}
