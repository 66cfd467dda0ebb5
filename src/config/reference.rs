//! The table of `docs/settings.md`, and the JSON Schema beside it.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{Config, Network, RunRefs, Runner, keys};
use crate::manual;
use crate::pipeline::Globs;

pub struct Setting {
    pub name: &'static str,
    pub meaning: &'static str,
    pub default: Value,
    pub schema: Value,
}

/// A field as the settings would write it.
pub trait Written {
    fn written(&self) -> Value;
}

macro_rules! written {
    ($($($type:ty),+ => $write:expr;)*) => {$($(
        impl Written for $type {
            fn written(&self) -> Value {
                $write(self)
            }
        }
    )+)*};
}

written! {
    bool, u32, Option<u32>, Option<f64>, Option<String>, Vec<String> => |value| json!(value);
    f64 => |sum: &f64| sum.to_string().parse().unwrap();
    RunRefs, Runner, Network => |word| json!(format!("{word:?}").to_lowercase());
    Globs => |globs| Value::from_iter(Globs::written(globs));
    Duration => |time: &Duration| {
        let units = [(86_400, "d"), (3600, "h"), (60, "m"), (1, "s")];
        let (size, unit) = units.into_iter().find(|(size, _)| time.as_secs().is_multiple_of(*size)).unwrap();
        json!(format!("{}{unit}", time.as_secs() / size))
    };
}

/// What each reader of `keys::Entry` takes, in its usual spelling. Null keeps the default.
pub mod schema {
    use serde_json::{Value, json};

    macro_rules! schemas {
        ($($reader:ident => $schema:expr;)*) => {$(pub fn $reader() -> Value { $schema })*};
    }

    schemas! {
        flag => json!({"type": ["boolean", "null"]});
        count => json!({"type": ["integer", "null"], "minimum": 0, "maximum": u32::MAX});
        most => json!({"type": ["integer", "null"], "minimum": 1, "maximum": u32::MAX});
        dollars => json!({"type": ["number", "null"], "minimum": 0});
        most_dollars => dollars();
        duration => json!({"type": ["string", "null"], "pattern": r"^[0-9]+(\.[0-9]+)?(ms|s|m|h|d)$"});
        lease => json!({"type": ["string", "null"], "pattern": r"^([1-9][0-9]{3,}ms|[1-9][0-9]*(\.[0-9]+)?[smhd])$"});
        run_refs => json!({"enum": ["branches", "hidden", null]});
        runner => json!({"enum": ["server", "actions", null]});
        network => json!({"enum": ["open", "none", null]});
        command => json!({"type": ["string", "null"]});
        variables => list("^[A-Za-z_][A-Za-z0-9_]*$");
        absolute_paths => list("^/[^/]");
        home_paths => list("^~/[^/]");
        logins => list(r"^@?[A-Za-z0-9._-]+(\[bot\])?$");
        pathspecs => list("^([^!:/]|:[^!^])");
        globs => list(r"^[^!\\][^\\]*$");
    }

    /// One value with no spaces stands for a list of one.
    fn list(pattern: &str) -> Value {
        let item = json!({"type": "string", "pattern": pattern, "not": {"pattern": r"(^|/)\.\.(/|$)"}});
        json!({"anyOf": [
            {"type": ["array", "null"], "items": item},
            {"allOf": [item, {"type": "string", "pattern": r"^([^\s,]*|\S*\{\S*)$"}]},
        ]})
    }
}

fn whole_schema() -> Value {
    let property = |Setting { name, meaning, default, mut schema }| {
        schema["description"] = meaning.trim().into();
        schema["default"] = default;
        (name.to_owned(), schema)
    };
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": format!("The settings in {}", Config::PATH),
        "type": ["object", "null"],
        "additionalProperties": false,
        "properties": Map::from_iter(keys::described().into_iter().map(property)),
    })
}

#[test]
fn the_page_is_current() {
    let row = |Setting { name, meaning, default, .. }| {
        let default = match default {
            Value::Null | Value::Array(_) => "none".into(),
            Value::String(text) => format!("`{text}`"),
            other => format!("`{other}`"),
        };
        [format!("`{name}`"), default, meaning.trim().into()]
    };
    let rows = keys::described().into_iter().map(row);
    manual::expect_part("settings.md", &manual::table(["Key", "Default", "Meaning"], rows));
}

#[test]
fn the_schema_is_current() {
    let mut schema = whole_schema();
    schema.sort_all_objects();
    manual::expect_file("config.schema.json", &format!("{schema:#}\n"));
}

/// Whether the schema takes these settings, and whether the parser does.
fn verdicts(schema: &jsonschema::Validator, yaml: &str) -> (bool, bool) {
    let is_parsed = Config::parse(yaml.as_bytes(), Config::PATH).1.is_empty();
    (schema.is_valid(&serde_yaml::from_str(yaml).unwrap()), is_parsed)
}

#[test]
fn the_schema_and_the_parser_take_good_settings_and_refuse_bad_ones() {
    let schema = jsonschema::validator_for(&whole_schema()).unwrap();
    let defaults = keys::described().into_iter().map(|it| format!("{}: {}\n", it.name, it.default));
    for good in [
        "",
        &String::from_iter(defaults),
        "include: '{ci,ops}/*.dot'\nexclude: [docs/old drawings, '**/*.draft.dot']\nkeep: 1.5h\nlease: 1500ms",
        "run_refs: hidden\nrunner: actions\nnetwork: none\nforks: true\nbots: ['@renovate[bot]', robot]",
        "protected: [deploy, ':(glob)**/*.lock']\nusd_per_day: 2.50\nruns_at_once: 0\nmax_steps: 1",
        "setup: npm ci && make\nenv: NPM_TOKEN\nread_paths: [/opt/sdk]\ncache_paths: [~/.npm]\nkeep:",
    ] {
        assert_eq!(verdicts(&schema, good), (true, true), "{good}");
    }
    let bad = "kep: 1d | keep: 30 | keep: soon | lease: 500ms | forks: yes | run_refs: [hidden] | network: off \
        | runs_at_once: -1 | max_steps: 0 | max_steps: 1.5 | usd_per_day: -2 | include: ci, flows | exclude: ['!a'] \
        | bots: {a: b} | bots: [a b] | env: [1A] | read_paths: [opt] | read_paths: [/a/../b] | cache_paths: [/tmp] \
        | protected: [':!a'] | setup: [make] | - keep";
    for bad in bad.split(" | ") {
        assert_eq!(verdicts(&schema, bad), (false, false), "{bad}");
    }
}

#[test]
fn what_the_schema_takes_for_any_key_the_parser_takes() {
    let schema = jsonschema::validator_for(&whole_schema()).unwrap();
    let values =
        "true 0 1 -1 2.5 5000000000 0s 1s 999ms 2d hidden actions none A_B a-b /opt/a ~/a ../a a,b '!a'";
    for (Setting { name, .. }, value) in
        keys::described().iter().flat_map(|setting| values.split(' ').map(move |value| (setting, value)))
    {
        for yaml in [format!("{name}: {value}"), format!("{name}: [{value}]")] {
            assert_ne!(verdicts(&schema, &yaml), (true, false), "{yaml}");
        }
    }
}
