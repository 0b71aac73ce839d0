//! Real replicas on a real Valkey.

mod cluster;
mod failures;
mod sharing;
mod store;
