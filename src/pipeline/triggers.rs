//! What makes a pipeline start itself: `schedule`, `timezone`, `on` and `on.paths`.

use std::fmt;

use jiff::tz::{self, TimeZone};

use super::attribute::{Attributes, Key};
use super::{Finding, Globs, Rule, Schedule, did_you_mean};
use crate::dot::Span;
use crate::text::{Pattern, pattern, quoted};

#[derive(Clone, Debug, Default)]
pub struct Triggers {
    pub schedule: Option<Schedule>,
    pub events: Vec<Trigger>,
    pub paths: Globs,
    /// Where `schedule` or `on` is written, if either is.
    pub span: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    PullRequest,
    /// To the default branch.
    Push,
    Label(String),
    CheckFailed,
}

const MOST_EVENTS: usize = 100;

impl Triggers {
    /// Whether `on.paths` lets a change to these files start the pipeline.
    pub fn covers<'a>(&self, mut changed: impl Iterator<Item = &'a str>) -> bool {
        self.paths.is_empty() || changed.any(|path| self.paths.matches(path))
    }

    pub(super) fn read(graph: &Attributes, findings: &mut Vec<Finding>) -> Self {
        let zone = graph.span(Key::Schedule).and_then(|_| value(graph, Key::Timezone, findings, zone));
        let events = value(graph, Key::On, findings, events);
        let has_no_changes = match &events {
            Some(events) => !events.iter().any(|event| matches!(event, Trigger::PullRequest | Trigger::Push)),
            None => !graph.has(Key::On),
        };
        for (key, is_idle, needed) in [
            (Key::Timezone, !graph.has(Key::Schedule), "a `schedule`"),
            (Key::OnPaths, has_no_changes, "`pull_request` or `push` in `on`"),
        ] {
            findings.extend(graph.span(key).filter(|_| is_idle).map(|span| {
                let message = format!("`{}` has no effect without {needed}", key.name());
                Rule::IDLE_TRIGGER.at(span, message).fix("add that, or remove this")
            }));
        }
        Self {
            schedule: value(graph, Key::Schedule, findings, |line| schedule(line, zone)),
            events: events.unwrap_or_default(),
            paths: value(graph, Key::OnPaths, findings, paths).unwrap_or_default(),
            span: [Key::Schedule, Key::On].into_iter().filter_map(|key| graph.span(key)).min(),
        }
    }
}

struct Mistake {
    message: String,
    fix: String,
}

fn value<T>(
    graph: &Attributes,
    key: Key,
    findings: &mut Vec<Finding>,
    read: impl FnOnce(&str) -> Result<T, Mistake>,
) -> Option<T> {
    let (text, span) = graph.text_and_span(key)?;
    let report = |Mistake { message, fix }| findings.push(Rule::ATTRIBUTE_VALUE.at(span, message).fix(fix));
    read(text.trim()).map_err(report).ok()
}

fn schedule(line: &str, zone: Option<TimeZone>) -> Result<Schedule, Mistake> {
    Schedule::new(line, zone.unwrap_or(TimeZone::UTC)).map_err(|why| Mistake {
        message: format!("`schedule` cannot be {}: {why}", quoted(line)),
        fix: "write the minute (0-59), hour (0-23), day, month and weekday, as in `30 6 * * MON-FRI`"
            .to_owned(),
    })
}

fn zone(name: &str) -> Result<TimeZone, Mistake> {
    TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| Mistake {
        message: format!("there is no time zone {}", quoted(name)),
        // `UTC+2` is a slip away from `UTC`, and hours away from what was meant.
        fix: did_you_mean(
            name,
            tz::db().available().map(|zone| zone.to_string()).filter(|zone| zone.contains('/')),
        )
        .unwrap_or_else(|| "use an IANA name, such as `Europe/Berlin` or `UTC`".to_owned()),
    })
}

/// Spaces do not separate events, since a label may have them.
fn events(list: &str) -> Result<Vec<Trigger>, Mistake> {
    let mut events = Vec::new();
    for written in list.split([',', '\n']).map(str::trim).filter(|event| !event.is_empty()) {
        let event = event(written)?;
        if events.len() == MOST_EVENTS {
            let message = format!("`on` has more than {MOST_EVENTS} events");
            return Err(Mistake { message, fix: "use fewer labels".to_owned() });
        } else if !events.contains(&event) {
            events.push(event);
        }
    }
    Ok(events)
}

fn event(written: &str) -> Result<Trigger, Mistake> {
    let plain = [Trigger::PullRequest, Trigger::Push, Trigger::CheckFailed];
    let found = match written.split_once(':').map(|(kind, name)| (kind.trim(), name.trim())) {
        Some((kind, name)) if kind.eq_ignore_ascii_case("label") && !name.is_empty() => {
            Some(Trigger::Label(name.to_owned()))
        }
        _ => plain.iter().find(|event| event.to_string().eq_ignore_ascii_case(written)).cloned(),
    };
    found.ok_or_else(|| Mistake {
        message: format!("there is no event {}", quoted(written)),
        fix: did_you_mean(written, plain.iter().map(Trigger::to_string)).unwrap_or_else(|| {
            "use `pull_request`, `push`, `label:NAME` or `check_failed`, with commas between them".to_owned()
        }),
    })
}

fn paths(list: &str) -> Result<Globs, Mistake> {
    // Commas and spaces separate globs, except inside `{a,b}`.
    static GLOB: Pattern = Pattern::new(|| pattern(r"(?:\{[^{}]*\}|[^,\s])+"));
    let mut globs = Globs::default();
    GLOB.find_iter(list).try_for_each(|glob| globs.add(glob.as_str())).map_err(|message| Mistake {
        message,
        fix: "list globs from the repository's root, as in `src/**, **/*.md`".to_owned(),
    })?;
    Ok(globs)
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PullRequest => f.write_str("pull_request"),
            Self::Push => f.write_str("push"),
            Self::Label(name) => write!(f, "label:{name}"),
            Self::CheckFailed => f.write_str("check_failed"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::{Sources, load};

    fn read(attributes: &str) -> (Triggers, String) {
        let loaded = load("p.dot", format!("digraph {{ {attributes} }}").as_bytes(), &Sources::default());
        let told = |found: &Finding| {
            format!("{}: {}; {}\n", found.rule.name, found.message, found.fix.as_ref().unwrap())
        };
        (loaded.pipeline.unwrap().triggers, loaded.findings.iter().map(told).collect())
    }

    #[test]
    fn triggers_are_read_as_people_write_them() {
        let (triggers, findings) = read(
            r#"schedule=" 20/15  6 * * mon-fri" timezone="europe/berlin"
               on="Push, label: good first issue,
                   check_failed, push," on.paths="src/**/*.{rs,pest}, Cargo.toml docs""#,
        );
        assert_eq!(findings, "");
        assert_eq!(triggers.schedule.as_ref().unwrap().to_string(), "20/15 6 * * mon-fri (Europe/Berlin)");
        assert_eq!(
            triggers.events,
            [Trigger::Push, Trigger::Label("good first issue".into()), Trigger::CheckFailed]
        );
        for (path, is_covered) in [("src/a.pest", true), ("docs/a/b.md", true), ("a/Cargo.toml", false)] {
            assert_eq!(triggers.covers(["README.md", path].into_iter()), is_covered, "{path}");
        }
        assert!(read("on=push").0.covers(std::iter::empty()));
    }

    #[test]
    fn mistakes_are_named() {
        let cases = [
            r#"schedule="@daily""#,
            r#"schedule="0 0 6 * * *""#,
            r#"schedule="0 25 * * *""#,
            r#"schedule="*/0 * * * *""#,
            r#"schedule="0 6 * * Monday""#,
            r#"schedule="0 0 30 2 *""#,
            r#"schedule="0 6 * * *" timezone="America/New York""#,
            r#"schedule="0 6 * * *" timezone="UTC+2""#,
            r#"on="pull-request" on.paths=src"#,
            r#"on="push pull_request""#,
            r#"on="label:""#,
            r#"on=push on.paths="src, !src/old""#,
            "on=check_failed on.paths=src",
            "on.paths=src",
        ];
        insta::assert_snapshot!(cases.map(|attributes| read(attributes).1).concat(), @"
        attribute_value: `schedule` cannot be `@daily`: it has 1 field, not 5; write the minute (0-59), hour (0-23), day, month and weekday, as in `30 6 * * MON-FRI`
        attribute_value: `schedule` cannot be `0 0 6 * * *`: it has 6 fields, not 5; write the minute (0-59), hour (0-23), day, month and weekday, as in `30 6 * * MON-FRI`
        attribute_value: `schedule` cannot be `0 25 * * *`: number out of bounds; write the minute (0-59), hour (0-23), day, month and weekday, as in `30 6 * * MON-FRI`
        attribute_value: `schedule` cannot be `*/0 * * * *`: step cannot be zero; write the minute (0-59), hour (0-23), day, month and weekday, as in `30 6 * * MON-FRI`
        attribute_value: `schedule` cannot be `0 6 * * Monday`: the day-of-week name 'mon' in part 'monday' has to stand alone; write the minute (0-59), hour (0-23), day, month and weekday, as in `30 6 * * MON-FRI`
        attribute_value: `schedule` cannot be `0 0 30 2 *`: that day never comes; write the minute (0-59), hour (0-23), day, month and weekday, as in `30 6 * * MON-FRI`
        attribute_value: there is no time zone `America/New York`; did you mean `America/New_York`?
        attribute_value: there is no time zone `UTC+2`; use an IANA name, such as `Europe/Berlin` or `UTC`
        attribute_value: there is no event `pull-request`; did you mean `pull_request`?
        attribute_value: there is no event `push pull_request`; use `pull_request`, `push`, `label:NAME` or `check_failed`, with commas between them
        attribute_value: there is no event `label:`; use `pull_request`, `push`, `label:NAME` or `check_failed`, with commas between them
        attribute_value: `!src/old` is not a glob: `!` does not negate here; list globs from the repository's root, as in `src/**, **/*.md`
        idle_trigger: `on.paths` has no effect without `pull_request` or `push` in `on`; add that, or remove this
        idle_trigger: `on.paths` has no effect without `pull_request` or `push` in `on`; add that, or remove this
        ");
    }
}
