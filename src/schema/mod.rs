//! JSON Schemas, and JSON as models write it.

mod bounds;
mod compiled;
mod fence;
mod formats;
mod json;
mod keywords;
mod loosen;
mod metered;
mod name_patterns;
mod normalize;
mod partial;
mod pattern;
mod select;
mod subschemas;
#[cfg(test)]
mod tests;
mod violations;
mod weight;

pub use bounds::resolve;
pub use compiled::Schema;
pub use fence::strip_code_fence;
pub use json::{json_depth, parse_json, repeats_a_key, size_in_memory};
pub use loosen::{PseudonymPair, loosen};
pub use partial::PartialJson;
pub use pattern::is_common_pattern;
pub use select::select;
pub use subschemas::{Holds, holds, subschemas_mut};
