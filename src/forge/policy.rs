//! What a reply means for the next request: repeat it, wait, or fetch new credentials.

use std::time::Duration;

use http::{Method, StatusCode};
use jiff::Timestamp;
use serde_json::Value;

use super::http::{Reply, Request};

/// What GitHub asks for when a limit names no time.
const UNNAMED_WAIT: Duration = Duration::from_mins(1);
/// No limit's window is longer, so a later time is a mistake.
const WINDOW: Duration = Duration::from_hours(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Asking again would change nothing.
    Final,
    /// The forge may or may not have acted.
    Unknown,
    /// A rate limit turned the request away.
    Limited,
    /// It was turned away, and a new token might not be.
    Unauthorised,
}

pub fn judge(request: &Request<'_>, reply: &Reply) -> Verdict {
    // GitHub gives 403 for several things, and at times only the text tells them apart.
    let says = |words| reply.complaint().to_lowercase().contains(words);
    match reply.status {
        StatusCode::TOO_MANY_REQUESTS => Verdict::Limited,
        StatusCode::FORBIDDEN if named_wait(reply).is_some() || says("rate limit") => Verdict::Limited,
        // A token keeps the permissions that its installation had when it was made.
        StatusCode::FORBIDDEN if request.method != Method::GET && says("not accessible by integration") => {
            Verdict::Unauthorised
        }
        StatusCode::UNAUTHORIZED => Verdict::Unauthorised,
        status if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => Verdict::Unknown,
        status if status.is_success() && is_garbled(request, reply) => Verdict::Unknown,
        StatusCode::OK if request.is_graphql() && is_limited_query(reply) => Verdict::Limited,
        _ => Verdict::Final,
    }
}

/// A proxy's page, or a reply that was cut short. Nothing at all must not pass for an empty list.
fn is_garbled(request: &Request<'_>, reply: &Reply) -> bool {
    let may_be_empty = request.method != Method::GET;
    request.keeps_last.is_none() && !(may_be_empty && reply.body.trim().is_empty() || reply.is_json())
}

fn is_limited_query(reply: &Reply) -> bool {
    let said: Value = serde_json::from_str(&reply.body).unwrap_or_default();
    said["errors"][0]["type"].as_str().is_some_and(|kind| kind.starts_with("RATE_LIMIT"))
}

/// How long these credentials must now stay silent. `strikes` counts the limits just before this one.
///
/// A failure's `retry-after` may be about one repository, so it holds back only its own request.
pub fn silence(reply: &Reply, verdict: Verdict, strikes: u32) -> Option<Duration> {
    match verdict {
        Verdict::Limited => named_wait(reply).or(Some(bounded(UNNAMED_WAIT * 2u32.pow(strikes.min(6))))),
        _ => until_reset(reply),
    }
}

pub fn named_wait(reply: &Reply) -> Option<Duration> {
    let seconds = reply.number("retry-after").map(|seconds| bounded(Duration::from_secs(seconds)));
    let until_date = || Some(until(reply.time("retry-after")?.as_second().unsigned_abs(), reply));
    seconds.or_else(until_date).or_else(|| until_reset(reply))
}

fn until_reset(reply: &Reply) -> Option<Duration> {
    let is_spent = reply.number("x-ratelimit-remaining") == Some(0);
    reply.number("x-ratelimit-reset").filter(|_| is_spent).map(|reset| until(reset, reply))
}

/// `second` is by the forge's clock, which ours may not agree with.
fn until(second: u64, reply: &Reply) -> Duration {
    let now = reply.date().unwrap_or_else(Timestamp::now);
    bounded(Duration::from_secs(second.saturating_sub(now.as_second().unsigned_abs())))
}

fn bounded(wait: Duration) -> Duration {
    wait.clamp(Duration::from_secs(1), WINDOW)
}

#[cfg(test)]
mod tests {
    use super::*;

    type Headers<'a> = &'a [(&'static str, &'a str)];

    /// The date is second 1,000,000,000.
    const SPENT: Headers = &[
        ("x-ratelimit-remaining", "0"),
        ("x-ratelimit-reset", "1000000090"),
        ("date", "Sun, 09 Sep 2001 01:46:40 GMT"),
    ];

    fn decide(status: u16, headers: Headers, message: &str, strikes: u32) -> (Verdict, Option<u64>) {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let reply = Reply {
            status: status.try_into().unwrap(),
            headers: headers.collect(),
            body: serde_json::json!({ "message": message }).to_string(),
        };
        let request = Request { method: Method::POST, route: "/", body: None, etag: None, keeps_last: None };
        let verdict = judge(&request, &reply);
        (verdict, silence(&reply, verdict, strikes).map(|wait| wait.as_secs()))
    }

    #[test]
    fn a_limit_is_obeyed_for_as_long_as_the_forge_says() {
        assert_eq!(decide(403, &[("retry-after", "7")], "", 0), (Verdict::Limited, Some(7)));
        assert_eq!(decide(429, SPENT, "", 0), (Verdict::Limited, Some(90)));
        assert_eq!(decide(403, &[SPENT, &[("retry-after", "7")]].concat(), "", 0).1, Some(7));
        let date = ("retry-after", "Sun, 09 Sep 2001 01:46:47 GMT");
        assert_eq!(decide(429, &[date, SPENT[2]], "", 0).1, Some(7));
    }

    #[test]
    fn one_repositorys_outage_silences_no_other() {
        assert_eq!(decide(503, &[("retry-after", "3600")], "", 0), (Verdict::Unknown, None));
    }

    #[test]
    fn the_last_request_of_an_allowance_succeeds_and_starts_the_wait() {
        assert_eq!(decide(201, SPENT, "", 0), (Verdict::Final, Some(90)));
        assert_eq!(decide(201, &[("x-ratelimit-remaining", "1"), SPENT[1]], "", 0), (Verdict::Final, None));
    }

    #[test]
    fn a_limit_that_names_no_time_doubles_from_a_minute() {
        let message = "You have exceeded a secondary rate limit.";
        assert_eq!(decide(403, &[], message, 0), (Verdict::Limited, Some(60)));
        assert_eq!(decide(429, &[], "", 2), (Verdict::Limited, Some(240)));
        assert_eq!(decide(429, &[], "", 99).1, Some(3600));
    }

    #[test]
    fn an_absurd_wait_is_bounded() {
        assert_eq!(decide(429, &[("retry-after", "0")], "", 0).1, Some(1));
        assert_eq!(decide(429, &[("retry-after", &u64::MAX.to_string())], "", 0).1, Some(3600));
    }

    #[test]
    fn other_refusals_are_not_limits() {
        assert_eq!(decide(403, &[], "Must have admin rights", 0), (Verdict::Final, None));
        assert_eq!(decide(422, &[], "rate limit", 0), (Verdict::Final, None));
        assert_eq!(decide(401, &[], "Bad credentials", 0), (Verdict::Unauthorised, None));
        assert_eq!(decide(403, &[], "Resource not accessible by integration", 0).0, Verdict::Unauthorised);
    }
}
