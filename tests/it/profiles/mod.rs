//! Profiles: which ones are refused, and how a registered one is served, shown and deleted.

mod registration;
mod validation;
