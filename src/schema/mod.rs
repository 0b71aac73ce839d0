//! JSON Schemas, and JSON as models write it.

mod bounds;
mod compiled;
mod json;
mod loosen;
mod partial;
mod select;
#[cfg(test)]
mod tests;

pub use compiled::Schema;
pub use json::{parse_json, repeats_a_key, unfence};
pub use loosen::{StandIn, loosen};
pub use partial::Partials;
pub use select::select;
