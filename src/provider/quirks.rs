//! Lays the catalog's quirks, the operator's and a profile's over each other.

use prost::Message;

use super::Provider;
use crate::proto::Quirks;

impl Provider {
    /// `url_version` is the API version that the root was written with.
    pub(super) fn quirks(
        &self,
        model: Option<&Quirks>,
        url_version: Option<&str>,
        profile: Option<&Quirks>,
    ) -> Quirks {
        let from_url = Quirks {
            api_version: url_version.map(str::to_owned),
            ..Default::default()
        };
        let layers = [
            self.row.quirks.as_ref(),
            model,
            Some(&from_url),
            self.settings.quirks.as_ref(),
            profile,
        ];
        layers
            .into_iter()
            .flatten()
            .fold(Quirks::default(), lay_over)
    }
}

/// Protobuf's own merge: a field that is set replaces the one below it, and lists add up.
fn lay_over(mut below: Quirks, layer: &Quirks) -> Quirks {
    below
        .unsupported_parameters
        .retain(|name| !layer.supported_parameters.contains(name));
    let merged = [below.encode_to_vec(), layer.encode_to_vec()].concat();
    Quirks::decode(merged.as_slice()).unwrap_or(below)
}
