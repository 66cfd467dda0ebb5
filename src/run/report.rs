//! What a report step posts: an agent's reply, less the JSON object that ends it, and what that object lists.

use std::fmt;

use serde_json::{Map, Value};

use super::Run;
use crate::agent::report::closing_json;
use crate::engine::{Track, paths};
use crate::error::Result;
use crate::exec::Secrets;
use crate::git::Repo;
use crate::pipeline::{Kind, Node, Pipeline};

/// A closing object with none of these is part of the text.
const OUR_KEYS: [&str; 5] = ["findings", "replies", "outcome", "preferred_label", "context_updates"];

/// A section of the prompt of an agent that `is_reported`.
pub(super) const FORMAT: &str = "## Your reply will be posted\n\n\
    People will read it, so write it for them, in Markdown. The JSON object that ends your reply (not \
    `status.json`) is taken off, and may also hold these lists:\n\n\
    \"findings\": [{\"path\": \"src/a.rs\", \"line\": 12, \"text\": \"A comment on that line of the file as it is now\"}]\n\
    \"replies\": [{\"thread\": 345, \"text\": \"An answer in the review thread that has this id\"}]";

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Writeup {
    /// Markdown, as are the other texts.
    pub text: String,
    pub findings: Vec<Finding>,
    pub replies: Vec<ThreadReply>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// From the root. Empty if the agent named none.
    pub path: String,
    pub line: Option<u64>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadReply {
    pub thread: Option<u64>,
    pub text: String,
}

impl Writeup {
    /// A model's work is costly, so an entry of the wrong shape keeps its words and loses only its place.
    fn read(mut reply: &str, secrets: &Secrets) -> Self {
        let mut fields = Map::new();
        // An agent that had to be asked again for its verdict ends in two objects.
        for _ in 0..2 {
            let Some((before, object)) = closing_object(reply, secrets) else { break };
            (reply, fields) = (before, object.into_iter().chain(fields).collect());
        }
        let entries = |key| {
            let listed = fields.get(key).and_then(Value::as_array).into_iter().flatten();
            listed.map(|entry| (entry, words(entry))).filter(|(_, text)| !text.is_empty())
        };
        let finding = |(entry, text): (&Value, _)| {
            let path = entry["path"].as_str().unwrap_or_default().trim_start_matches("./").to_owned();
            Finding { path, line: number(&entry["line"]), text }
        };
        let answer = |(entry, text): (&Value, _)| ThreadReply { thread: number(&entry["thread"]), text };
        let notes = fields.get("notes").and_then(Value::as_str).filter(|_| reply.trim().is_empty());
        Self {
            text: notes.unwrap_or(reply).trim().to_owned(),
            findings: entries("findings").map(finding).collect(),
            replies: entries("replies").map(answer).collect(),
        }
    }
}

impl fmt::Display for Writeup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n\n", self.text)?;
        for finding in &self.findings {
            write!(f, "{}\n\n", format!("{}: {}", finding.place(), finding.text).trim_start_matches(": "))?;
        }
        self.replies.iter().try_for_each(|reply| write!(f, "In reply: {}\n\n", reply.text))
    }
}

impl Finding {
    /// `path:line`, or as much of that as there is.
    pub fn place(&self) -> String {
        self.line.map_or_else(|| self.path.clone(), |line| format!("{}:{line}", self.path))
    }
}

/// The text before the object and its fence, and the object. An escape in it may have hidden a secret.
fn closing_object<'a>(reply: &'a str, secrets: &Secrets) -> Option<(&'a str, Map<String, Value>)> {
    let (before, json) = closing_json(reply)?;
    let Value::Object(object) = secrets.remove_from_json(serde_json::from_str(json).ok()?) else {
        return None;
    };
    let is_fenced = reply.trim_end().ends_with('`');
    let before =
        if is_fenced { before.trim_end().trim_end_matches("json").trim_end_matches('`') } else { before };
    OUR_KEYS.iter().any(|key| object.contains_key(*key)).then_some((before, object))
}

fn words(entry: &Value) -> String {
    entry["text"].as_str().or(entry.as_str()).map_or_else(|| entry.to_string(), |text| text.trim().to_owned())
}

fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

/// Whether a report step can follow the node with no other agent between them.
pub(super) fn is_reported(pipeline: &Pipeline, node: &Node) -> bool {
    let onward = |index: usize| {
        let between = &pipeline.nodes[index];
        between.targets().filter(|_| !between.is_agent_step())
    };
    let distances = paths::distances(pipeline.nodes.len(), node.targets(), onward);
    paths::reached(pipeline, distances).any(|node| matches!(node.kind, Kind::Report))
}

impl Run {
    /// That of the last agent. One that wrote a commit message does not count.
    pub(super) fn writeup(&self, repo: &Repo, track: &Track, secrets: &Secrets) -> Result<Option<Writeup>> {
        let is_agent = |id| self.pipeline().node(id).is_some_and(Node::is_agent_step);
        let Some((_, checkpoint)) =
            self.steps_before(track, 0).rfind(|(step, _)| is_agent(&step.attempt.node))
        else {
            return Ok(None);
        };
        let writeup = Writeup::read(&self.transcript(repo, *checkpoint)?.response, secrets);
        Ok((writeup != Writeup::default()).then_some(writeup))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::{Sources, load};

    fn read(reply: &str) -> Writeup {
        Writeup::read(reply, &Secrets::new(["hunter2-hunter2".to_owned()]))
    }

    #[test]
    fn only_an_object_that_is_meant_for_the_bot_is_taken_off() {
        assert_eq!(read("Fine.\n\n```json\n{\"outcome\": \"success\"}\n```\n").text, "Fine.");
        assert_eq!(read("Run `make`\n{\"findings\": []}").text, "Run `make`");
        assert_eq!(read("Set it to {\"port\": 1}").text, "Set it to {\"port\": 1}");
        assert_eq!(read(r#"{"outcome": "success", "notes": "All good."}"#).text, "All good.");
    }

    #[test]
    fn entries_keep_their_words_whatever_their_shape_and_lose_their_secrets() {
        let writeup = read(
            r#"Two. {"findings": [{"path": "./a", "line": "3", "text": "\u0068unter2-hunter2"}, "Vague", {"why": 1}],
                     "replies": [{"thread": 7, "text": "Done"}, {"thread": 8, "text": " "}]}

               {"outcome": "success"}"#,
        );
        let found: Vec<_> = writeup.findings.iter().map(|it| format!("{} {}", it.place(), it.text)).collect();
        assert_eq!(found, ["a:3 ***", " Vague", r#" {"why":1}"#]);
        assert_eq!(writeup.replies, [ThreadReply { thread: Some(7), text: "Done".into() }]);
        assert_eq!(writeup.text, "Two.");
    }

    #[test]
    fn only_the_agent_whose_reply_may_be_posted_is_told_so() {
        let source = "digraph { a [prompt=x] b [prompt=x] c [prompt=x] test [type=tool, command=true] \
                      post [type=report] a -> b -> test -> post -> c }";
        let pipeline = load("p.dot", source.as_bytes(), &Sources::default()).pipeline.unwrap();
        let told = ["a", "b", "c"].map(|id| is_reported(&pipeline, pipeline.node(id).unwrap()));
        assert_eq!(told, [false, true, false]);
    }
}
