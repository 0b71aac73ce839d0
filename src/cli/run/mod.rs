//! `turnpike run`: a turn or a chat, over real gRPC.

mod files;
mod host;
mod piped;
mod screen;
mod user;

use std::path::PathBuf;
use std::time::Duration;

use super::remote::Connection;
use super::source::ModelFlags;
use super::target::Own;
use super::{Outcome, Remote, Source, default_profile, output};
use crate::proto as pb;
use crate::proto::profile_service_client::ProfileServiceClient;
use host::Host;

#[derive(clap::Args)]
pub struct Args {
    /// What to say, after any text that is piped to stdin. With none, at a terminal, there is a chat
    text: Vec<String>,
    #[command(flatten)]
    source: Source,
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
    /// How long piped text may take to start before TEXT is sent alone. With 0, TEXT is sent and stdin is not read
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

pub async fn run(args: Args) -> Outcome {
    if args.remote.server.is_some() {
        return talk(&args, args.remote.connect().await?).await;
    }
    let (own, connection) = Own::start(args.source.load_or_default(&args.model)?).await?;
    let talking = async {
        if args.source.config.is_none() {
            default_profile::fetch(&own.server).await?;
        }
        talk(&args, connection).await
    };
    // Dropping the stream cancels the turn, and the server then writes its trace.
    let outcome = tokio::select! {
        outcome = talking => outcome,
        _ = tokio::signal::ctrl_c() => Err("interrupted".into()),
    };
    outcome.and(own.stop().await)
}

async fn talk(args: &Args, connection: Connection) -> Outcome {
    let attachments = args
        .attach
        .iter()
        .map(|path| files::attach(path))
        .collect::<Outcome<_>>()?;
    let profile = profile(args, connection.clone()).await?;
    let mut host = Host::new(args, connection, profile);
    let mut input = pb::TurnInput {
        attachments,
        ..Default::default()
    };
    if !args.text.is_empty() || !user::is_present() {
        input.text = message(args).await?;
        return host.say(input).await;
    }
    output::note("Type a message. Ctrl-D ends the chat.");
    while let Some(text) = user::ask("> ").await? {
        if !text.is_empty()
            && let Err(error) = host
                .say(pb::TurnInput {
                    text,
                    ..std::mem::take(&mut input)
                })
                .await
        {
            output::note(format_args!("error: {}", super::describe(&*error)));
        }
    }
    Ok(())
}

/// The piped text, and then the arguments.
async fn message(args: &Args) -> Outcome<String> {
    if args.text.is_empty() {
        return piped::read().await;
    }
    let wait = Duration::from_secs(args.stdin_wait.into());
    let text = args.text.join(" ");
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

async fn profile(args: &Args, connection: Connection) -> Outcome<String> {
    if let Some(id) = &args.profile {
        return Ok(id.clone());
    }
    let listed = ProfileServiceClient::new(connection)
        .list_profiles(pb::ListProfilesRequest::default())
        .await?
        .into_inner();
    let ids: Vec<_> = listed
        .profiles
        .into_iter()
        .map(|profile| profile.id)
        .collect();
    match ids.as_slice() {
        [] => Err("there are no profiles".into()),
        [only] => Ok(only.clone()),
        _ if ids.iter().any(|id| id == default_profile::ID) => Ok(default_profile::ID.to_owned()),
        _ => Err(format!("pass --profile with one of: {}", ids.join(", ")).into()),
    }
}
