//! A server's list of tools, read so that one bad entry or page costs no more than itself.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::rpc::McpError;
use super::session::Session;
use crate::limits::{MAX_MCP_LISTING_BYTES, MAX_MCP_TOOLS};

const MAX_PAGES: usize = 1000;
const MAX_INSTRUCTION_BYTES: usize = 16 * 1024;

#[derive(Debug, Default, PartialEq, Eq)]
pub(in crate::tool) struct Listing {
    /// The JSON of each tool, by the server's own name for it.
    pub tools: BTreeMap<String, String>,
    /// Says why some tools are missing whose names are not known. It can quote the server.
    pub shortfall: Option<String>,
    pub instructions: String,
    /// Whether `x-mcp-header` applies.
    pub mirrors_parameters: bool,
    /// How long the server says that the list stays fresh.
    pub ttl: Option<Duration>,
}

/// What Turnpike reads of a listed tool.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::tool) struct ListedTool<'a> {
    pub title: Option<String>,
    pub description: Option<String>,
    #[serde(borrow)]
    pub input_schema: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tools: Option<Vec<Box<RawValue>>>,
    #[serde(default)]
    next_cursor: Value,
    #[serde(default)]
    ttl_ms: Value,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Listing {
    /// Fails only if the first page does, or if the server is lost on the way.
    pub(super) async fn fetch(session: &Session) -> Result<Self, McpError> {
        let instructions = session.instructions().await;
        let end = instructions.floor_char_boundary(MAX_INSTRUCTION_BYTES);
        let mut listing = Self {
            instructions: instructions[..end].to_owned(),
            mirrors_parameters: session.mirrors_parameters(),
            ..Self::default()
        };

        let mut page = Page::fetch(session, None).await?;
        listing.ttl = page.ttl_ms.as_u64().map(Duration::from_millis);
        let mut used_cursors = BTreeSet::new();
        let mut bytes = 0;
        while listing.add(page.tools.unwrap_or_default(), &mut bytes)
            && let Value::String(cursor) = page.next_cursor
            && used_cursors.insert(cursor.clone())
        {
            if used_cursors.len() == MAX_PAGES {
                listing.shortfall = Some(format!("its list has over {MAX_PAGES} pages"));
                break;
            }
            bytes += cursor.len();
            if bytes > MAX_MCP_LISTING_BYTES {
                listing.shortfall = Some(past_the_limit());
                break;
            }

            page = match Page::fetch(session, Some(&cursor)).await {
                Ok(page) => page,
                // Some servers write an empty cursor on their last page, and then refuse it.
                Err(_) if cursor.is_empty() => break,
                Err(error @ (McpError::Rpc(_) | McpError::Unusable(_))) => {
                    listing.shortfall = Some(format!("a page of its list failed: {error}"));
                    break;
                }
                Err(error) => return Err(error),
            };
        }
        Ok(listing)
    }

    pub(super) fn size_in_memory(&self) -> usize {
        let tools = self.tools.iter();
        let tool_bytes: usize = tools.map(|(name, json)| name.len() + json.len()).sum();
        size_of::<Self>() + tool_bytes + self.instructions.len()
    }

    /// Returns whether there is room for more. Of two tools with one name, the first stands.
    fn add(&mut self, tools: Vec<Box<RawValue>>, bytes: &mut usize) -> bool {
        for tool in tools {
            *bytes += tool.get().len();
            if self.tools.len() == MAX_MCP_TOOLS || *bytes > MAX_MCP_LISTING_BYTES {
                self.shortfall = Some(past_the_limit());
                return false;
            }
            match serde_json::from_str(tool.get()) {
                Ok(Named { name }) => {
                    let entry = self.tools.entry(name);
                    entry.or_insert_with(|| tool.get().to_owned());
                }
                Err(_) => self.shortfall = Some("it lists a tool with no name".to_owned()),
            }
        }
        true
    }
}

impl Page {
    async fn fetch(session: &Session, cursor: Option<&str>) -> Result<Self, McpError> {
        let result = session.list_tools(cursor).await?;
        let page = serde_json::from_str(result.get());
        page.map_err(|_| McpError::Unusable("is not a list of tools".to_owned()))
    }
}

fn past_the_limit() -> String {
    format!("its list is past the limit of {MAX_MCP_TOOLS} tools and {MAX_MCP_LISTING_BYTES} bytes")
}
