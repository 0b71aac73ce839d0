//! `turnpike profiles`: reads and changes a server's profiles through its API.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::CommandResult;
use super::config_source::ConfigSource;
use super::local_server::LocalServer;
use super::output::{print, print_json, print_json_lines, print_table};
use super::remote::{Connection, Remote};
use crate::config::yaml;
use crate::json;
use crate::proto::profile_service_client::ProfileServiceClient;
use crate::proto::{self as pb, ProfileView};

type Client = ProfileServiceClient<Connection>;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    source: ConfigSource,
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

pub async fn run(args: Args) -> CommandResult {
    if !reads_config_file(&args) {
        let connection = args.remote.connect().await?;
        return perform(&args, connection).await;
    }
    let (local, connection) = LocalServer::start(args.source.load()?).await?;
    let result = perform(&args, connection).await;
    let stopped = local.stop().await;
    result.and(stopped)
}

/// A config file can be read with no running server, but a change needs one that will keep it.
fn reads_config_file(args: &Args) -> bool {
    let is_change = matches!(
        args.action,
        Some(Action::Put { .. } | Action::Delete { .. })
    );
    !is_change && args.remote.server.is_none() && args.source.config.is_some()
}

async fn perform(args: &Args, connection: Connection) -> CommandResult {
    let client = Client::new(connection);
    match &args.action {
        None | Some(Action::List) => list(args, client).await,
        Some(Action::Show { id, full }) => {
            let view = if *full {
                ProfileView::Full
            } else {
                ProfileView::Basic
            };
            show(args, client, id, view).await
        }
        Some(Action::Put { file }) => put(args, client, file).await,
        Some(Action::Delete { id }) => delete(client, id).await,
    }
}

async fn list(args: &Args, mut client: Client) -> CommandResult {
    let mut profiles = Vec::new();
    let mut revisions = BTreeMap::new();
    let mut request = pb::ListProfilesRequest::default();
    loop {
        let page = client.list_profiles(request.clone()).await?.into_inner();
        profiles.extend(page.profiles);
        revisions.extend(page.revisions);
        if page.next_page_token.is_empty() {
            break;
        }
        request.page_token = page.next_page_token;
    }
    if args.json {
        return print_json_lines(&profiles);
    }

    let mut rows = Vec::new();
    for profile in profiles {
        let revision = revisions.remove(&profile.id).unwrap_or_default();
        let models = profile.model.unwrap_or_default().allow.join(", ");
        let tools = profile.tools.unwrap_or_default().allow.join(", ");
        rows.push([profile.id, revision, models, tools]);
    }
    print_table(["PROFILE", "REVISION", "MODELS", "TOOLS"], rows)
}

async fn show(args: &Args, mut client: Client, id: &str, view: ProfileView) -> CommandResult {
    let request = pb::GetProfileRequest {
        id: id.to_owned(),
        view: view.into(),
    };
    let response = client.get_profile(request).await?.into_inner();
    let profile = response.profile.unwrap_or_default();

    let value: Value = serde_json::from_str(&json::to_string(&profile)?)?;
    if args.json {
        print(value)
    } else {
        print(format_args!("{value:#}"))
    }
}

async fn put(args: &Args, mut client: Client, file: &Path) -> CommandResult {
    let text = yaml::read_file(file)?;
    let (request, _) = yaml::parse_located::<pb::PutProfilesRequest>(&text, Some(file))?;
    let response = client.put_profiles(request).await?.into_inner();
    if args.json {
        return print_json(&response);
    }
    let revisions = response.revisions.into_iter();
    print_table(
        ["PROFILE", "REVISION"],
        revisions.map(|(id, revision)| [id, revision]),
    )
}

async fn delete(mut client: Client, id: &str) -> CommandResult {
    let request = pb::DeleteProfileRequest { id: id.to_owned() };
    client.delete_profile(request).await?;
    Ok(())
}
