//! A turn's tools: which ones the model is shown, and how each call gets its result.
//!
//! A call goes through `arguments`, `consent`, `execution` and `delivery`, in that order, and
//! `dispatcher` takes it through them. A call that needs the host when the host cannot answer
//! pauses the turn: `pause` issues the token, and `resumption` checks it when it comes back.
//!
//! `remote` runs HTTP and MCP calls. One whose server asks the user a question is `suspended` until
//! the host answers, through `elicitation` or after a pause.

mod answers;
mod arguments;
mod available;
mod built_in;
mod call;
mod claim;
mod consent;
mod declarations;
mod delivery;
mod dispatcher;
mod elicitation;
mod execution;
mod instructions;
mod load_record;
mod loader;
mod pause;
mod progress;
mod remote;
mod resumption;
mod set;
mod suspended;
#[cfg(test)]
mod tests;
mod token;

pub use arguments::Arguments;
pub use call::QueuedCall;
pub use consent::SessionPermissions;
pub use delivery::ResultReader;
pub use dispatcher::ToolDispatcher;
pub use load_record::has_load_records;
pub use pause::{Pause, SavedProgress, WaitingCall};
pub use resumption::Resumption;
pub use set::ToolSet;
