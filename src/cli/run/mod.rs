//! `turnpike run`: a turn or a chat, over real gRPC.

mod files;
mod host;
mod piped;
mod questions;
mod screen;
mod user;

use std::mem;
use std::path::PathBuf;
use std::time::Duration;

use tokio::signal::ctrl_c;

use super::config_source::ConfigSource;
use super::default_profile::{self, ModelFlags};
use super::local_server::LocalServer;
use super::remote::{Connection, Remote};
use super::{CommandResult, errors, output};
use crate::proto as pb;
use crate::proto::profile_service_client::ProfileServiceClient;
use host::Host;

#[derive(clap::Args)]
pub struct Args {
    /// What to say, after any text that is piped to stdin. With none, at a terminal, there is a
    /// chat
    text: Vec<String>,
    #[command(flatten)]
    source: ConfigSource,
    #[command(flatten)]
    remote: Remote,
    /// The profile [default: the only one, or `default`]
    #[arg(long, short, value_name = "ID")]
    profile: Option<String>,
    #[command(flatten)]
    model: ModelFlags,
    /// A file to attach. May be repeated
    #[arg(long, short, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// How long piped text may take to start before TEXT is sent alone. With 0, TEXT is sent and
    /// stdin is not read
    #[arg(long, default_value_t = 5, value_name = "SECONDS")]
    stdin_wait: u32,
    /// Consent to every call of this tool without being asked. May be repeated
    #[arg(long, value_name = "TOOL")]
    approve: Vec<String>,
    /// Switch on a provider's builtin, such as web_search. May be repeated
    #[arg(long, value_name = "NAME")]
    tool: Vec<String>,
    /// Where images and speech are saved
    #[arg(long, default_value = ".", value_name = "FOLDER")]
    save_in: PathBuf,
    /// Print each event as a line of JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> CommandResult {
    if args.remote.server.is_some() {
        let connection = args.remote.connect().await?;
        return converse(&args, connection).await;
    }

    let settings = args.source.load_or_default(&args.model)?;
    let (local, connection) = LocalServer::start(settings).await?;
    let conversation = async {
        if args.source.config.is_none() {
            default_profile::fetch_model(&local.server).await?;
        }
        converse(&args, connection).await
    };
    // Dropping the stream cancels the turn, and the server then writes its trace.
    let result = tokio::select! {
        result = conversation => result,
        _ = ctrl_c() => Err("interrupted".into()),
    };
    let stopped = local.stop().await;
    result.and(stopped)
}

/// Runs one turn on the arguments and stdin, or a chat if there is only a terminal.
async fn converse(args: &Args, connection: Connection) -> CommandResult {
    let mut attachments = Vec::new();
    for path in &args.attach {
        attachments.push(files::attach(path)?);
    }
    let profile = choose_profile(args, connection.clone()).await?;
    let mut host = Host::new(args, connection, profile);

    if args.text.is_empty() && user::is_present() {
        return chat(host, attachments).await;
    }
    let input = pb::TurnInput {
        text: message_text(args).await?,
        attachments,
        ..Default::default()
    };
    host.say(input).await
}

/// Runs a turn for each line that is typed. The attachments go with the first.
async fn chat(mut host: Host<'_>, mut attachments: Vec<pb::Media>) -> CommandResult {
    output::note("Type a message. Ctrl-D ends the chat.");
    while let Some(text) = user::ask("> ").await? {
        if text.is_empty() {
            continue;
        }
        let input = pb::TurnInput {
            text,
            attachments: mem::take(&mut attachments),
            ..Default::default()
        };
        if let Err(error) = host.say(input).await {
            output::note(format_args!("error: {}", errors::describe(&*error)));
        }
    }
    Ok(())
}

/// The piped text, a blank line, and then the arguments.
async fn message_text(args: &Args) -> CommandResult<String> {
    if args.text.is_empty() {
        return piped::read().await;
    }
    let text = args.text.join(" ");
    let wait = Duration::from_secs(args.stdin_wait.into());
    if user::is_present() || wait.is_zero() {
        return Ok(text);
    }

    let piped = piped::read_if_it_starts(wait).await?;
    if piped.trim().is_empty() {
        return Ok(text);
    }
    let separator = if piped.ends_with('\n') { "\n" } else { "\n\n" };
    Ok(format!("{piped}{separator}{text}"))
}

async fn choose_profile(args: &Args, connection: Connection) -> CommandResult<String> {
    if let Some(id) = &args.profile {
        return Ok(id.clone());
    }
    let mut client = ProfileServiceClient::new(connection);
    let request = pb::ListProfilesRequest::default();
    let profiles = client.list_profiles(request).await?.into_inner().profiles;

    let ids: Vec<_> = profiles.iter().map(|profile| profile.id.as_str()).collect();
    match ids[..] {
        [] => Err("there are no profiles".into()),
        [only] => Ok(only.to_owned()),
        _ if ids.contains(&default_profile::ID) => Ok(default_profile::ID.to_owned()),
        _ => Err(format!("pass --profile with one of: {}", ids.join(", ")).into()),
    }
}
