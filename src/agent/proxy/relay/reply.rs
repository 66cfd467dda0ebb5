//! A reply on its way back: metered, with the keys removed, and cut at the budget.
//!
//! Each line is passed on as soon as it is whole. No client can use less, and no key can hide in two chunks.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use futures_util::stream;
use http::header::CONTENT_TYPE;
use serde_json::Value;
use tokio::time::timeout;

use super::{LARGEST_BODY, Relay};
use crate::agent::proxy::ledger::Entry;
use crate::agent::proxy::meter::Meter;
use crate::agent::{Fault, FaultKind};

/// The account of a call that costs money.
pub struct Tab {
    pub meter: Meter,
    pub entry: Entry,
    pub hides_usage: bool,
}

pub struct Reply {
    relay: Arc<Relay>,
    upstream: reqwest::Response,
    tab: Option<Tab>,
    is_stream: bool,
    /// The line so far; or, if this is no stream, the body so far.
    pending: Vec<u8>,
    has_ended: bool,
}

impl Reply {
    pub fn new(relay: Arc<Relay>, upstream: reqwest::Response, tab: Option<Tab>) -> Self {
        let kind = upstream.headers().get(CONTENT_TYPE);
        let is_stream = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        Self { relay, upstream, tab, is_stream, pending: Vec::new(), has_ended: false }
    }

    pub fn into_body(self) -> Body {
        Body::from_stream(stream::try_unfold(self, |mut reply| async move {
            let closed = reply.relay.closed.clone();
            match closed.run_until_cancelled(reply.next()).await {
                Some(Ok(text)) => Ok(text.map(|text| (text, reply))),
                Some(Err(fault)) => {
                    reply.relay.ledger.note(Some(fault));
                    // The server drops what it has not yet sent when a body fails.
                    tokio::task::yield_now().await;
                    Err(io::Error::from(io::ErrorKind::ConnectionAborted))
                }
                None => Err(io::ErrorKind::ConnectionAborted.into()),
            }
        }))
    }

    async fn next(&mut self) -> Result<Option<String>, Fault> {
        while !self.has_ended {
            let whole = self.receive().await?;
            if whole > 0 || self.has_ended {
                let rest = self.pending.split_off(whole);
                let bytes = std::mem::replace(&mut self.pending, rest);
                let text = self.relay.upstreams.keys.remove_from(String::from_utf8_lossy(&bytes));
                return self.meter(text).map(Some);
            }
        }
        Ok(None)
    }

    /// Waits for a chunk, and says how much of `pending` can be passed on.
    async fn receive(&mut self) -> Result<usize, Fault> {
        let chunk = timeout(self.relay.upstreams.patience, self.upstream.chunk()).await;
        let chunk = chunk
            .map_err(|_| self.relay.silence())
            .and_then(|chunk| chunk.map_err(|_| Fault::broken_reply()));
        let before = self.pending.len();
        match chunk {
            Ok(Some(chunk)) if before + chunk.len() <= LARGEST_BODY => {
                self.pending.extend_from_slice(&chunk);
                let line_end = memchr::memrchr(b'\n', &chunk).filter(|_| self.is_stream);
                Ok(line_end.map_or(0, |end| before + end + 1))
            }
            Ok(None) => {
                self.has_ended = true;
                Ok(before)
            }
            failed => {
                if let Some(Tab { meter, entry, .. }) = &mut self.tab {
                    meter.read_unknown(before);
                    entry.update(meter.bill());
                }
                Err(failed
                    .err()
                    .unwrap_or_else(|| Fault::new(FaultKind::Other, "the model's reply is over 64 MiB")))
            }
        }
    }

    /// Counts `text`, and gives what the client is to get of it.
    fn meter(&mut self, mut text: String) -> Result<String, Fault> {
        let Some(tab) = &mut self.tab else { return Ok(text) };
        if self.is_stream {
            text = text.split_inclusive('\n').filter(|line| tab.read_line(line)).collect();
        } else {
            tab.read(&text);
        }
        tab.entry.update(tab.meter.bill());
        // A reply that is complete has been paid for, so it is delivered whatever it cost.
        if tab.meter.is_finished {
            self.relay.ledger.note(tab.meter.fault.clone());
        } else if self.has_ended {
            self.relay.ledger.note(Some(Fault::broken_reply()));
        } else {
            tab.entry.check_budget()?;
        }
        Ok(text)
    }
}

impl Tab {
    fn read(&mut self, json: &str) -> Option<Value> {
        let event = serde_json::from_str(json).ok();
        match &event {
            Some(event) => self.meter.read(event),
            None => self.meter.read_unknown(json.len()),
        }
        event
    }

    /// Whether the line is for the client.
    fn read_line(&mut self, line: &str) -> bool {
        let data = line.strip_prefix("data:").map(str::trim).filter(|data| *data != "[DONE]");
        let is_only_usage = |event: Value| event["usage"].is_object() && event["choices"].get(0).is_none();
        !(data.and_then(|data| self.read(data)).is_some_and(is_only_usage) && self.hides_usage)
    }
}
