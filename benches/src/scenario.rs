//! The ways in which the mock can reply. A request picks one with a marker in its text, as the text
//! is all that every subject passes on unchanged.

use std::time::Duration;

use memchr::memmem;

const MARKER_PREFIX: &str = "PACE-";

/// How the mock replies to a turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scenario {
    name: &'static str,
    /// How many chunks the answer has. Each is one word.
    pub chunks: usize,
    /// The time between two chunks.
    pub gap: Duration,
}

/// A short answer, whose chunks are sent together.
pub const SHORT: Scenario = Scenario {
    name: "together",
    chunks: 16,
    gap: Duration::ZERO,
};
/// An answer at the speed of a fast model.
pub const PACED: Scenario = Scenario {
    name: "paced",
    chunks: 200,
    gap: Duration::from_millis(10),
};
/// An answer so slow that its stream outlasts any measurement.
pub const HELD: Scenario = Scenario {
    name: "held",
    chunks: 600,
    gap: Duration::from_secs(1),
};
/// A long answer, whose chunks are sent together.
pub const LONG: Scenario = Scenario {
    name: "many",
    chunks: 2_000,
    ..SHORT
};
/// An answer long enough to fill the buffers in front of a stalled reader.
pub const VERY_LONG: Scenario = Scenario {
    name: "flood",
    chunks: 20_000,
    ..SHORT
};
/// Two tool calls, one after the other, and then the answer.
pub const TOOL_LOOP: Scenario = Scenario {
    name: "loop",
    ..SHORT
};
/// Status 503, and no answer.
pub const REFUSED: Scenario = Scenario {
    name: "refused",
    ..SHORT
};
/// An answer whose stream ends without its last events.
pub const CUT_OFF: Scenario = Scenario {
    name: "cut",
    ..SHORT
};

impl Scenario {
    /// The text by which a request asks for this scenario.
    pub fn marker(self) -> String {
        format!("{MARKER_PREFIX}{}", self.name)
    }

    /// The scenario that a request's last marker names, or else the short answer.
    pub fn of_request(body: &[u8]) -> Self {
        let Some(start) = memmem::rfind(body, MARKER_PREFIX.as_bytes()) else {
            return SHORT;
        };
        let after_prefix = &body[start + MARKER_PREFIX.len()..];
        [PACED, HELD, LONG, VERY_LONG, TOOL_LOOP, REFUSED, CUT_OFF]
            .into_iter()
            .find(|scenario| after_prefix.starts_with(scenario.name.as_bytes()))
            .unwrap_or(SHORT)
    }
}
