//! The limits that no config changes. Each is a maximum unless it says otherwise.

use std::time::Duration;

pub(super) const KIB: usize = 1024;
pub(super) const MIB: usize = 1024 * KIB;

/// An id or a name.
pub const MAX_ID_BYTES: usize = 256;
/// A request's metadata, and each of its other small fields.
pub const MAX_METADATA_BYTES: usize = 8 * KIB;
/// A request's `tool_credentials`. A JWT that lists its user's groups can have 8 KiB by itself.
pub const MAX_TOOL_CREDENTIALS_BYTES: usize = 256 * KIB;
/// An authorization server's reply, or a document of OAuth metadata.
pub const MAX_OAUTH_REPLY_BYTES: usize = 256 * KIB;
/// The users whose exchanged access tokens one tool or MCP server keeps. Others exchange again.
pub const MAX_OAUTH_USERS: usize = 4_096;
/// The levels of arrays and objects in a JSON value.
pub const MAX_JSON_DEPTH: usize = 64;
/// The text of one `extra_body`.
pub const MAX_EXTRA_BODY_BYTES: usize = 32 * KIB;
/// The text of one JSON Schema.
pub const MAX_SCHEMA_BYTES: usize = 256 * KIB;
/// The nodes of one JSON Schema, counted with every `$ref` expanded.
pub const MAX_SCHEMA_NODES: usize = 10_000;
/// The tools of one turn, and any other list of tools or calls.
pub const MAX_TOOLS: usize = 512;
/// The texts in `stop`.
pub const MAX_STOP_SEQUENCES: usize = 64;
/// One text in `stop`.
pub const MAX_STOP_BYTES: usize = KIB;
/// A profile's deny and mask patterns together, and its rules on fields.
pub const MAX_PATTERNS: usize = 256;
/// One regular expression, once it is compiled.
pub const MAX_COMPILED_PATTERN_BYTES: usize = MIB;
/// The text of one regular expression in a schema.
pub const MAX_PATTERN_BYTES: usize = 16 * KIB;
/// One schema or rule, or all those of the tools that a host declares for one turn, once compiled.
pub const MAX_COMPILED_BYTES: usize = 64 * MIB;
/// The steps of one check against a schema or rules. This many take about a second at worst.
pub const MAX_CHECK_STEPS: usize = 50_000_000;
/// The steps of a compaction trigger. It reads only a few small values, on an async thread.
pub const MAX_TRIGGER_STEPS: usize = 1_000_000;
/// What one turn's replies and tool results add to history, with their files.
pub const MAX_HISTORY_GROWTH_BYTES: usize = 64 * MIB;
/// The text of one rule or one egress pattern.
pub const MAX_EXPRESSION_BYTES: usize = 4 * KIB;
/// The highest value of `max_steps`.
pub const MAX_STEPS: u32 = 200;
/// The provider calls that a turn may make beyond `max_steps`, for retries, repairs,
/// continuations and compaction.
pub const MAX_EXTRA_CALLS: u32 = 12;
/// The calls of one key name that wait for one model's rate limit.
pub const MAX_WAITING_CALLS: usize = 4_096;
/// One login to a cloud or an authorization server, with its retries.
pub const LOGIN_TIMEOUT: Duration = Duration::from_secs(30);
/// The part of a login that is spent on Google's or Azure's metadata server.
pub const METADATA_TIMEOUT: Duration = Duration::from_secs(10);
/// The part of an error response's body that is read.
pub const MAX_ERROR_BODY_BYTES: usize = 64 * KIB;
/// The JSON values in one frame of a provider's reply, beyond those that it may echo from the
/// request.
pub const MAX_FRAME_VALUES: usize = 50_000;
/// The JSON values that a decoder keeps between the frames of one reply.
pub const MAX_KEPT_VALUES: usize = 100_000;
/// The blocks of a reply that have started and not stopped.
pub const MAX_OPEN_BLOCKS: usize = 256;
/// The JSON values in all the pages of a provider's list of models.
pub const MAX_MODEL_LIST_VALUES: usize = 500_000;
/// One message from an MCP server.
pub const MAX_MCP_MESSAGE_BYTES: usize = 8 * MIB;
/// The JSON values in one message from an MCP server.
pub const MAX_MCP_MESSAGE_VALUES: usize = 250_000;
/// The questions that an MCP server asks at once, with its `requestState`.
pub const MAX_QUESTION_BYTES: usize = 256 * KIB;
/// The same for all the calls of one pause. With the token that repeats them, they fit one event.
pub const MAX_PAUSED_QUESTION_BYTES: usize = 512 * KIB;
/// The questions that an MCP server asks at once.
pub const MAX_QUESTIONS: usize = 16;
/// The times that one call stops to ask the user.
pub const MAX_QUESTION_ROUNDS: u32 = 32;
/// The content of one answer to a form.
pub const MAX_FORM_BYTES: usize = 64 * KIB;
/// The `tool_progress` events of one turn.
pub const MAX_PROGRESS_EVENTS: u32 = 2_000;
/// The message of one `tool_progress` event.
pub const MAX_PROGRESS_MESSAGE_BYTES: usize = 512;
/// The text that one result has for the user alone.
pub const MAX_TEXT_FOR_USER_BYTES: usize = 256 * KIB;
/// A caller's `tracestate`. W3C Trace Context asks that this much be passed on.
pub const MAX_TRACESTATE_BYTES: usize = 512;
/// The tools that one MCP server lists.
pub const MAX_MCP_TOOLS: usize = 10_000;
/// Their JSON, over all the pages of the list.
pub const MAX_MCP_LISTING_BYTES: usize = 16 * MIB;
/// The tool calls in one reply of a model.
pub const MAX_CALLS_PER_STEP: usize = 64;
/// The arguments of one tool call.
pub const MAX_ARGUMENT_BYTES: usize = 512 * KIB;
/// One event. This is under the 4 MiB that a default gRPC stub accepts.
pub const MAX_EVENT_BYTES: usize = 3 * MIB;
/// The text of one answer.
pub const MAX_ANSWER_BYTES: usize = MIB;
/// The secrets that one conversation hides behind pseudonyms. Once sealed, they fit one event
/// beside a message's text.
pub const MAX_HIDDEN_BYTES: usize = MIB;
/// The text of one message. Longer input becomes several messages.
pub const MAX_MESSAGE_TEXT_BYTES: usize = 2 * MIB;
/// The part of a file that one event carries.
pub const MAX_MEDIA_PIECE_BYTES: usize = MIB;
/// The unread events that a stream may hold. A larger event waits until it is the only one.
pub const MAX_QUEUED_BYTES: usize = 64 * KIB;
/// One message to health or reflection, which need no key.
pub const MAX_PUBLIC_MESSAGE_BYTES: usize = 4 * KIB;
/// The open calls to health, beyond those for which each connection has room of its own.
pub const MAX_HEALTH_CALLS: usize = 1_024;
/// The open calls to reflection of peers that have shown no key.
pub const MAX_KEYLESS_REFLECTION_CALLS: usize = 64;
/// The open calls to reflection of the other peers. grpcurl keeps one open for as long as it runs.
pub const MAX_REFLECTION_CALLS: usize = 1_024;
/// The connections that have shown no key.
pub const MAX_KEYLESS_CONNECTIONS: usize = 1_024;
/// The requests of a connection that has shown no key.
pub const MAX_KEYLESS_REQUESTS: usize = 128;
/// A length of time in the config. A longer one is cut to this century, which a clock can add.
pub const MAX_DURATION: Duration = Duration::from_hours(100 * 365 * 24);
/// The items on a page of a list when the request names no size.
pub const DEFAULT_PAGE_SIZE: usize = 100;
/// The items on a page of a list.
pub const MAX_PAGE_SIZE: usize = 1_000;
