//! One request and its reply, as JSON over HTTP.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION, IF_NONE_MATCH};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::BodyExt;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use octocrab::Octocrab;
use octocrab::service::middleware::retry::RetryConfig;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::redirect::Policy;
use serde::de::IgnoredAny;
use serde_json::Value;
use url::Url;

use crate::error::{Attempt, Error, Result};
use crate::text::one_line;

const TO_CONNECT: Duration = Duration::from_secs(10);
const TO_FINISH: Duration = Duration::from_secs(45);
const MOST_REDIRECTS: usize = 5;

pub struct Http {
    client: Octocrab,
    api_url: String,
}

pub struct Request<'a> {
    pub method: Method,
    /// Under the API's address, unless it is a whole URL.
    pub route: &'a str,
    pub body: Option<&'a Value>,
    pub etag: Option<&'a str>,
    /// How many bytes of the reply to keep, from its end.
    pub keeps_last: Option<usize>,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: String,
}

impl Http {
    pub fn new(api_url: &str) -> Result<Self> {
        // It fails only if one is installed already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        // Octocrab's own client ignores `HTTPS_PROXY`, which git obeys. Under HTTP/2, one dead connection
        // would fail every request.
        let client = reqwest::Client::builder().http1_only().redirect(Policy::none());
        let client = client.connect_timeout(TO_CONNECT).build().trying_to("set up the forge's client")?;
        Octocrab::builder()
            // Octocrab would repeat any request at once, even one that posts a comment.
            .add_retry_config(RetryConfig::None)
            .build_with_reqwest(client)
            .map(|client| Self { client, api_url: api_url.to_owned() })
            .map_err(|error| plain(&error))
            .trying_to("set up the forge's client")
    }

    pub async fn send(&self, request: &Request<'_>, token: &str) -> Result<Reply> {
        let reply = match tokio::time::timeout(TO_FINISH, self.follow(request, bearer(token)?)).await {
            Ok(reply) => reply.map_err(|error| plain(&error)),
            Err(_) => Err(format!("no reply in {} seconds", TO_FINISH.as_secs())),
        };
        let method = request.method.to_string();
        let status = reply.as_ref().map_or("none", |reply| reply.status.as_str()).to_owned();
        metrics::counter!("attractor_forge_requests_total", "method" => method, "status" => status)
            .increment(1);
        reply.trying_to(format_args!("reach the forge for {request}")).map_err(Error::passing)
    }

    /// Octocrab's own way of following would send the token again at another host's second redirect.
    async fn follow(&self, request: &Request<'_>, token: HeaderValue) -> octocrab::Result<Reply> {
        let base = if request.route.starts_with('/') { &*self.api_url } else { "" };
        let (mut url, mut token, mut redirects) = ([base, request.route].concat(), Some(token), 0);
        loop {
            let reply = self.exchange(request, &url, token.as_ref()).await?;
            match redirect(&request.method, &url, &reply).filter(|_| redirects < MOST_REDIRECTS) {
                Some((next, stays)) => {
                    (url, token, redirects) = (next, token.filter(|_| stays), redirects + 1)
                }
                None => return Ok(reply),
            }
        }
    }

    async fn exchange(
        &self,
        request: &Request<'_>,
        url: &str,
        token: Option<&HeaderValue>,
    ) -> octocrab::Result<Reply> {
        let mut head = http::Request::builder()
            .method(&request.method)
            .uri(url)
            .header(ACCEPT, "application/vnd.github+json");
        if let Some(token) = token {
            head = head.header(AUTHORIZATION, token);
        }
        if let Some(etag) = request.etag {
            head = head.header(IF_NONE_MATCH, etag);
        }
        let response = self.client.execute(self.client.build_request(head, request.body)?).await?;
        let ((head, mut body), mut kept) = (response.into_parts(), VecDeque::<u8>::new());
        while let Some(frame) = body.frame().await {
            kept.extend(&frame?.into_data().unwrap_or_default()[..]);
            kept.drain(..kept.len().saturating_sub(request.keeps_last.unwrap_or(usize::MAX)));
        }
        let body = String::from_utf8_lossy(kept.make_contiguous()).into_owned();
        Ok(Reply { status: head.status, headers: head.headers, body })
    }
}

/// Where the reply sends the request next, and whether that has the same origin. Only a read may leave it.
fn redirect(method: &Method, url: &str, reply: &Reply) -> Option<(String, bool)> {
    let location = reply.header("location").filter(|_| reply.status.is_redirection())?;
    let from = Url::parse(url).ok()?;
    let to = from.join(location).ok()?;
    let stays = to.origin() == from.origin();
    // Gitea answers 301 to any request for a repository that has been renamed.
    let keeps_method = matches!(
        reply.status,
        StatusCode::MOVED_PERMANENTLY | StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
    );
    (method == Method::GET || stays && keeps_method).then(|| (to.into(), stays))
}

pub fn bearer(token: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("Bearer {token}"))
        .trying_to("use the token")
        .map_err(|error| error.hint("check that it is one line, with nothing around it"))?;
    value.set_sensitive(true);
    Ok(value)
}

/// Octocrab's errors print a backtrace, which is no use to an operator.
fn plain(error: &octocrab::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default().lines().next().unwrap_or_default().to_owned()
}

impl Request<'_> {
    pub fn is_graphql(&self) -> bool {
        !self.route.starts_with('/') && self.route.ends_with("/graphql")
    }
}

impl fmt::Display for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.route.split_once('?').map_or(self.route, |(path, _)| path))
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn number(&self, header: &str) -> Option<u64> {
        self.header(header)?.parse().ok()
    }

    pub fn date(&self) -> Option<Timestamp> {
        self.time("date")
    }

    pub fn time(&self, header: &str) -> Option<Timestamp> {
        DateTimeParser::new().parse_timestamp(self.header(header)?).ok()
    }

    pub fn is_json(&self) -> bool {
        serde_json::from_str::<IgnoredAny>(&self.body).is_ok()
    }

    /// The forge's own words for a refusal, or nothing.
    pub fn complaint(&self) -> String {
        let said: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let details = said["errors"].as_array().into_iter().flatten();
        let parts =
            [&said].into_iter().chain(details).filter_map(|part| part["message"].as_str().or(part.as_str()));
        one_line(&parts.collect::<Vec<_>>().join(": "), 300)
    }
}

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// A login or a name as one segment of a URL, or as a value in its query.
pub fn segment(text: &str) -> impl fmt::Display {
    utf8_percent_encode(text, ESCAPED)
}

/// A branch as the end of a URL's path.
pub fn segments(text: &str) -> impl fmt::Display {
    const IN_A_PATH: &AsciiSet = &ESCAPED.remove(b'/').remove(b'.');
    utf8_percent_encode(text, IN_A_PATH)
}
