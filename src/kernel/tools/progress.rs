//! Turns an MCP server's reports of progress into events, at a pace that no flood can raise.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Notify;

use super::delivery::masked_text;
use crate::kernel::context::TurnContext;
use crate::limits::MAX_PROGRESS_MESSAGE_BYTES;
use crate::proto as pb;
use crate::tool::Tool;

/// A call's first reports are all sent at once. Of later ones, only the newest is kept.
const UNPACED_REPORTS: u64 = 16;
const MIN_INTERVAL: Duration = Duration::from_millis(100);
/// The interval grows by this much with each event, so that a long turn's events last to its end.
const INTERVAL_GROWTH: Duration = Duration::from_millis(2);
/// A larger report is ignored. It would have to be masked whole, since a secret that is cut in two
/// is not found.
const MAX_REPORT_BYTES: usize = 64 * 1024;

/// Reports the progress of one call.
pub(super) struct ProgressReporter<'a> {
    context: &'a TurnContext,
    tool: &'a Tool,
    call_id: &'a str,
    received: AtomicU64,
    held: Mutex<Option<Report>>,
    has_held: Notify,
}

#[derive(Deserialize)]
struct Report {
    progress: f64,
    total: Option<f64>,
    message: Option<String>,
}

impl<'a> ProgressReporter<'a> {
    pub fn new(context: &'a TurnContext, tool: &'a Tool, call_id: &'a str) -> Self {
        Self {
            context,
            tool,
            call_id,
            received: AtomicU64::new(0),
            held: Mutex::new(None),
            has_held: Notify::new(),
        }
    }

    /// Takes the `params` of a `notifications/progress`. Malformed ones are ignored.
    pub fn receive(&self, params: &RawValue) {
        if params.get().len() > MAX_REPORT_BYTES {
            return;
        }
        let Ok(report) = serde_json::from_str(params.get()) else {
            return;
        };

        if self.received.fetch_add(1, Ordering::Relaxed) < UNPACED_REPORTS {
            self.send(report);
        } else {
            *self.held.lock() = Some(report);
            self.has_held.notify_one();
        }
    }

    /// Sends held reports as their times come, until the future is dropped.
    pub async fn keep_sending(&self) {
        loop {
            self.has_held.notified().await;
            let growth = INTERVAL_GROWTH * self.context.events.progress_events();
            tokio::time::sleep(MIN_INTERVAL + growth).await;
            self.flush();
        }
    }

    /// Sends the held report, if there is one.
    pub fn flush(&self) {
        let held = self.held.lock().take();
        if let Some(report) = held {
            self.send(report);
        }
    }

    fn send(&self, report: Report) {
        let context = self.context;
        let message = report.message.unwrap_or_default();
        let message = self.tool.mask(message, &context.spec.tool_credentials);
        let message = masked_text(context, self.tool.name(), message);
        let end = message.floor_char_boundary(MAX_PROGRESS_MESSAGE_BYTES);

        context.events.progress(pb::ToolProgress {
            call_id: self.call_id.to_owned(),
            progress: report.progress,
            total: report.total,
            message: message[..end].to_owned(),
        });
    }
}
