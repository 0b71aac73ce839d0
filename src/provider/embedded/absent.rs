//! A build without the feature: the same interface, on types that have no values.

use std::collections::BTreeMap;

use tokio::sync::mpsc;

use crate::config::Environment;
use crate::failure::Failure;
use crate::proto::ErrorReason;
use crate::provider::{ModelEvent, Prompt};

#[derive(Clone, Debug)]
pub enum Embedded {}

#[derive(Clone, Debug)]
pub enum EmbeddedCall {}

impl Embedded {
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

    pub async fn start(&self) -> Result<mpsc::UnboundedReceiver<ModelEvent>, Failure> {
        match *self {}
    }
}
