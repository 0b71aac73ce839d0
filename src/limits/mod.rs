//! Every bound on what can grow or wait.

mod regex_budget;

use std::time::Duration;

pub use regex_budget::RegexBudget;

use crate::failure::Faults;
use crate::proto::config::Config;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

pub const ID_BYTES: usize = 256;
pub const METADATA_BYTES: usize = 8 * KIB;
pub const JSON_DEPTH: usize = 64;
pub const SCHEMA_BYTES: usize = 256 * KIB;
/// Counted with every `$ref` expanded.
pub const SCHEMA_NODES: usize = 10_000;
pub const TOOLS: usize = 512;
pub const PATTERNS: usize = 256;
pub const COMPILED_PATTERN_BYTES: usize = MIB;
/// Of a schema, a rule, or the tools that one turn's host declares.
pub const COMPILED_PATTERNS_BYTES: usize = 32 * MIB;
pub const EXPRESSION_BYTES: usize = 4 * KIB;
pub const MAX_STEPS: u32 = 200;
/// Provider calls that a turn may make beyond `max_steps`: retries, repairs, continuations, compaction.
pub const SPARE_CALLS: u32 = 12;
pub const ERROR_BODY_BYTES: usize = 64 * KIB;
pub const CALLS_PER_STEP: usize = 64;
pub const ARGUMENT_BYTES: usize = 512 * KIB;
/// Under the 4 MiB that a default gRPC stub accepts.
pub const EVENT_BYTES: usize = 3 * MIB;
pub const ANSWER_BYTES: usize = MIB;
/// The secrets that one conversation hides behind pseudonyms. Sealed, they fit one event beside a message's text.
pub const HIDDEN_BYTES: usize = MIB;
/// The text of one message. Longer input becomes several messages.
pub const MESSAGE_TEXT_BYTES: usize = 2 * MIB;
pub const MEDIA_PIECE_BYTES: usize = MIB;
/// Unread events that a stream may hold; a larger event waits until it is the only one.
pub const QUEUED_BYTES: usize = 64 * KIB;
pub const PAGE_SIZE: usize = 100;
pub const MAX_PAGE_SIZE: usize = 1_000;

/// Declares each limit once: its type, its default, and the config key of the same name.
macro_rules! limits {
    ($($name:ident: $type:ty = $default:expr,)*) => {
        /// The limits that an operator has reason to change. The config's `Limits` message describes them.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Limits {
            $(pub $name: $type,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Limits {
            pub(crate) fn new(config: &Config, faults: &mut Faults) -> Self {
                let (given, mut limits) = (config.limits.unwrap_or_default(), Self::default());
                $(set(&mut limits.$name, given.$name, stringify!($name), faults);)*
                if limits.tool_result_bytes > MIB {
                    faults.add("limits.tool_result_bytes", "can be 1 MiB at most, so that a result fits one event");
                }
                limits
            }
        }
    };
}

limits! {
    turns: usize = 10_000,
    held_request_bytes: usize = 1024 * MIB,
    request_bytes: usize = 32 * MIB,
    request_timeout: Duration = Duration::from_secs(30),
    messages: usize = 10_000,
    text_bytes: usize = 16 * MIB,
    turn_timeout: Duration = Duration::from_mins(10),
    connect_timeout: Duration = Duration::from_secs(5),
    first_token_timeout: Duration = Duration::from_mins(5),
    idle_timeout: Duration = Duration::from_mins(2),
    frame_bytes: usize = 32 * MIB,
    concurrent_tools: usize = 8,
    tool_timeout: Duration = Duration::from_mins(1),
    tool_result_bytes: usize = 256 * KIB,
    hook_timeout: Duration = Duration::from_secs(10),
    approval_timeout: Duration = Duration::from_mins(5),
    reader_stall: Duration = Duration::from_mins(1),
    resume_token_life: Duration = Duration::from_hours(24),
    detached_log_bytes: usize = 16 * MIB,
    detached_timeout: Duration = Duration::from_mins(5),
    lease: Duration = Duration::from_secs(30),
    drain_timeout: Duration = Duration::from_secs(30),
    memory_store_entries: usize = 100_000,
    memory_store_bytes: usize = 512 * MIB,
}

fn set<T: Default + PartialEq>(
    limit: &mut T,
    given: Option<impl TryInto<T>>,
    name: &str,
    faults: &mut Faults,
) {
    match given.map(|given| given.try_into().ok().filter(|given| *given != T::default())) {
        Some(Some(given)) => *limit = given,
        Some(None) => faults.add(format!("limits.{name}"), "must be above zero"),
        None => {}
    }
}
