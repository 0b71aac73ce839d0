//! Turnpike runs whole LLM agent turns behind a gRPC API.
//!
//! A Rust host that only calls a server needs just the `turnpike-client` crate. This one has the
//! generated client too, in [`proto`], and a [`Kernel`] that runs turns in the host's own process:
//!
//! ```
//! use futures_util::StreamExt;
//! use turnpike::proto::{RunTurnRequest, TurnInput, turn_event::Event};
//! use turnpike::{Caller, Failure, Kernel, Settings};
//!
//! async fn ask(settings: &Settings, text: &str) -> Result<(), Failure> {
//!     let kernel = Kernel::new(settings).await?;
//!     let input = TurnInput { text: text.into(), ..Default::default() };
//!     let request = RunTurnRequest {
//!         profile: "support".into(),
//!         input: Some(input),
//!         ..Default::default()
//!     };
//!     let mut turn = kernel.run_turn(request, Caller::default()).await?;
//!     while let Some(event) = turn.next().await {
//!         if let Some(Event::Text(delta)) = event.event {
//!             print!("{}", delta.text);
//!         }
//!     }
//!     Ok(())
//! }
//! ```
//!
//! Later releases add fields to the messages and variants to their enums, so build messages with
//! `..Default::default()` and give each `match` a `_` arm.

mod catalog;
#[doc(hidden)]
pub mod cli;
mod compute;
mod config;
mod conversation;
mod digits;
mod failure;
mod file;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod guard;
pub mod json;
mod json_position;
mod kernel;
mod keyring;
mod limits;
mod offload;
mod outbound;
mod profile;
pub mod proto;
mod provider;
mod rule;
mod schema;
mod server;
mod service;
mod store;
mod tokens;
mod tool;
mod trace;

pub use config::{Environment, Settings};
pub use failure::{Failure, Fault};
pub use kernel::{Caller, Kernel, Turn};
pub use server::Server;
pub use trace::{MemorySink, SinkError, TraceSink};

/// For this repository's catalog builder and benchmarks. It is no part of the API, and may change.
#[doc(hidden)]
pub mod internal {
    pub use crate::catalog::validate as validate_catalog;
    pub use crate::config::yaml::parse as parse_yaml;
    pub use crate::guard::{Findings, InputGuard, REDACTED_KINDS};
    pub use crate::schema::PartialJson;
}
