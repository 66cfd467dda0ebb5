//! How a step states its verdict: in `status.json`, or at the end of its reply.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::engine::{BEST_ID, Expectation, Report, yielded};
use crate::pipeline::Outcome;
use crate::text::one_line;

/// A report as a step wrote it.
#[derive(Debug, Default, Deserialize)]
pub struct Stated {
    outcome: Option<String>,
    /// Another runner's name for `outcome`. In a reply it is too common a key to mean that.
    status: Option<Value>,
    #[serde(alias = "preferred_next_label")]
    preferred_label: Option<String>,
    suggested_next_ids: Option<Vec<String>>,
    context_updates: Option<Map<String, Value>>,
    notes: Option<String>,
    failure_reason: Option<String>,
    cost_usd: Option<f64>,
    /// The branch to keep, at a fan-in.
    best_id: Option<Value>,
    /// Where a step has declared outputs, they may be among these.
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Stated {
    /// From the text of a `status.json`.
    pub fn filed(text: &str) -> serde_json::Result<Self> {
        let mut stated = Self::deserialize(serde_json::from_str::<Map<String, Value>>(text)?)?;
        stated.outcome = stated.outcome.or_else(|| Some(stated.status.as_ref()?.as_str()?.to_owned()));
        Ok(stated)
    }

    pub fn cost_usd(&self) -> f64 {
        self.cost_usd.unwrap_or(0.0).max(0.0)
    }

    /// Adds what it states to `report`, and says whether that included a verdict.
    pub fn add_to(self, report: &mut Report) -> bool {
        report.cost_usd += self.cost_usd();
        self.context_updates.into_iter().flatten().for_each(|(key, value)| report.updates.set(key, value));
        self.best_id.into_iter().for_each(|id| report.updates.set(BEST_ID, id));
        let said = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        if let Some(notes) = said(self.failure_reason).or(said(self.notes)) {
            report.notes = one_line(&notes, 300);
        }
        let (outcome, label) = (said(self.outcome), said(self.preferred_label));
        let ids = self.suggested_next_ids.unwrap_or_default();
        let has_verdict = outcome.is_some() || label.is_some() || !ids.is_empty();
        if let Some(word) = outcome {
            report.verdict.outcome = Outcome::from_word(&one_line(&word, 60));
        }
        (report.verdict.preferred_label, report.verdict.suggested_next_ids) =
            (label.unwrap_or_default(), ids);
        has_verdict
    }
}

/// What a reply lacks, so that it must be asked for again.
pub enum Lack {
    Verdict,
    /// With what is wrong with them.
    Outputs(String),
}

/// An agent's report, and what it lacks.
pub fn of_agent(filed: Option<Stated>, reply: &str, expectation: &Expectation<'_>) -> (Report, Option<Lack>) {
    let mut closing: Map<_, _> =
        closing_json(reply).and_then(|(_, object)| serde_json::from_str(object).ok()).unwrap_or_default();
    let mut given = filed.as_ref().map(|filed| filed.others.clone()).unwrap_or_default();
    given.extend(closing.clone());
    // An output may have the name of a report's own field.
    closing.retain(|name, _| expectation.outputs.iter().all(|output| output.field.name != *name));
    let stated = filed.into_iter().chain(Stated::deserialize(closing).ok());
    let (mut report, has_verdict) = with_verdict(stated, reply, expectation);
    let lack = match yielded(&expectation.outputs, &given) {
        _ if expectation.outputs.is_empty() => {
            (expectation.needs_verdict && !has_verdict).then_some(Lack::Verdict)
        }
        // One that says that it has failed owes nothing more.
        _ if !report.verdict.outcome.meets_goal() => None,
        Ok(values) => {
            report.updates.update(values);
            None
        }
        Err(faults) => Some(Lack::Outputs(faults)),
    };
    (report, lack)
}

/// Also says whether there was one. Prose is never searched for a verdict.
fn with_verdict(
    stated: impl Iterator<Item = Stated>,
    reply: &str,
    expectation: &Expectation<'_>,
) -> (Report, bool) {
    let mut report = Report::default();
    for stated in stated {
        let names_outcome = stated.outcome.is_some();
        if stated.add_to(&mut report) {
            if !names_outcome && let Some(implied) = expectation.verdict_for(&report.verdict.preferred_label)
            {
                report.verdict.outcome = implied.outcome;
            }
            return (report, true);
        }
    }
    let labelled = last_line(reply).and_then(|line| {
        expectation.verdict_for(line).or_else(|| expectation.verdict_for(undecorated(line)))
    });
    let has_verdict = labelled.is_some();
    (Report { verdict: labelled.unwrap_or_default(), ..report }, has_verdict)
}

fn last_line(reply: &str) -> Option<&str> {
    reply
        .lines()
        .map(str::trim)
        .rfind(|line| !line.is_empty() && !line.starts_with("```") || line.len() > 6 && line.ends_with("```"))
}

fn undecorated(line: &str) -> &str {
    line.trim_start_matches(['*', '_', '`', '#', '>', '-', '"', ' '])
        .trim_end_matches(['*', '_', '`', '"', '.', '!', ' '])
}

/// The reply, split before the JSON object that ends it, fenced or not.
pub fn closing_json(reply: &str) -> Option<(&str, &str)> {
    let text = reply.trim_end_matches(|c: char| c.is_whitespace() || c == '`');
    let bytes = text.strip_suffix('}')?.as_bytes();
    let (mut depth, mut in_string) = (1, false);
    // Matching braces backwards finds where it opens in one pass, whatever the prose holds.
    for (at, byte) in bytes.iter().enumerate().rev() {
        let is_escaped = || bytes[..at].iter().rev().take_while(|before| **before == b'\\').count() % 2 == 1;
        match byte {
            b'"' if !is_escaped() => in_string = !in_string,
            b'}' if !in_string => depth += 1,
            b'{' if !in_string && depth == 1 => return Some(text.split_at(at)),
            b'{' if !in_string => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::{Sources, load};

    /// "outcome/label" for a reply of the node `a`, or "none".
    fn read(edges: &str, reply: &str) -> String {
        let source = format!("digraph {{ a [prompt=x] {edges} }}");
        let pipeline = load("p.dot", source.as_bytes(), &Sources::default()).pipeline.unwrap();
        match of_agent(None, reply, &Expectation::of(&pipeline, &pipeline.nodes[0])) {
            (Report { verdict, .. }, None) => format!("{}/{}", verdict.outcome, verdict.preferred_label),
            _ => "none".into(),
        }
    }

    #[test]
    fn a_verdict_is_read_only_from_the_end_of_a_reply() {
        let edges = r#"a -> b [label="[P] Pass"] a -> c [condition="preferred_label=NEEDS WORK"]"#;
        for (reply, verdict) in [
            ("Done.\n```json\n{\"outcome\": \"FAILED\", \"notes\": \"a \\\" and a }\"}\n```\n", "fail/"),
            (
                "if (x) { it \"ends\": {\"preferred_next_label\": \"Pass\", \"context_updates\": {}}",
                "success/Pass",
            ),
            ("It does not pass.\r\n\r\n## **needs work**.\r\n", "success/NEEDS WORK"),
            ("```\nPASS\n```", "success/[P] Pass"),
            ("{\"outcome\": \"success\"}\nOn second thought, no.", "none"),
            ("The config is {\"status\": \"fail\"}", "none"),
            ("I would say Pass", "none"),
        ] {
            assert_eq!(read(edges, reply), verdict, "{reply}");
        }
    }

    #[test]
    fn naming_a_failure_edge_is_a_failure() {
        let edges = r#"a -> b [label=Yes, condition="outcome=success"] a -> c [label=No, condition="outcome!=success"]"#;
        assert_eq!(read(edges, "Is it right?\nNo"), "fail/No");
        assert_eq!(read(edges, r#"{"preferred_label": "no"}"#), "fail/no");
    }

    #[test]
    fn whatever_comes_before_it_or_stands_in_its_strings_the_closing_object_is_found() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let [prose, notes] = [(); 2].map(|()| {
                const PIECES: [&str; 9] =
                    ["{", "}", "\"", "\\", "\n", "```", "é", " ", r#"{"outcome": "ok"}"#];
                String::from_iter((0..random.usize(..12)).map(|_| PIECES[random.usize(..PIECES.len())]))
            });
            let object =
                serde_json::json!({ "outcome": "fail", "context_updates": { "notes": notes } }).to_string();
            assert_eq!(closing_json(&format!("{prose}{object}\n```\n")), Some((&*prose, &*object)));
        }
    }
}
