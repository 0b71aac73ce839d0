//! The embedded model in a build without its feature.
//!
//! These types have the same interface as the real ones, but no values, so the rest of the program
//! needs no `cfg`.

use std::collections::BTreeMap;

use tokio::sync::mpsc;

use crate::config::Environment;
use crate::failure::Failure;
use crate::proto::ErrorReason;
use crate::provider::{ModelEvent, Prompt};

#[derive(Clone, Debug)]
pub enum EmbeddedModel {}

#[derive(Clone, Debug)]
pub enum EmbeddedCall {}

impl EmbeddedModel {
    pub fn find(_: &str, _: &BTreeMap<String, String>, _: &Environment) -> Result<Self, Failure> {
        let message = "this build has no embedded model; build with `--features embedded-model`";
        Err(Failure::new(ErrorReason::UnknownProvider, message))
    }

    pub async fn fetch(&self) -> Result<(), Failure> {
        match *self {}
    }

    pub fn encode(&self, _: &Prompt<'_>) -> Result<EmbeddedCall, Failure> {
        match *self {}
    }
}

impl EmbeddedCall {
    pub fn body(&self) -> Vec<u8> {
        match *self {}
    }

    pub async fn start(self) -> Result<mpsc::UnboundedReceiver<ModelEvent>, Failure> {
        match self {}
    }
}
