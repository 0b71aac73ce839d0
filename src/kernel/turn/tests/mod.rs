mod bounds;
mod decide;
#[cfg(unix)]
mod mcp_calls;
mod pacing;
mod whole_turns;
