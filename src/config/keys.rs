//! Every key of the settings, and the values that it takes. The comments on the keys are the text of
//! `docs/settings.md` and of the JSON Schema.

use std::collections::HashSet;
use std::time::Duration;

use super::yaml::{self, Scalar, Value};
use super::{Config, Network, RunRefs, Runner};
use crate::dot::Span;
use crate::pipeline::{self, Finding, Globs, Rule, did_you_mean};
use crate::text::quoted;

type Setter = fn(&mut Config, &Entry<'_>) -> Result<(), Finding>;

macro_rules! keys {
    ($($(#[doc = $meaning:literal])+ $name:literal $($field:ident).+ = $read:ident;)*) => {
        const KEYS: &[(&str, Setter)] =
            &[$(($name, |config, entry| entry.$read().map(|value| config.$($field).+ = value))),*];

        #[cfg(test)]
        pub fn described() -> Vec<super::reference::Setting> {
            use super::reference::{Setting, Written, schema};
            vec![$(Setting {
                name: $name,
                meaning: concat!($($meaning),+),
                default: Written::written(&Config::default().$($field).+),
                schema: schema::$read(),
            }),*]
        }
    };
}

keys! {
    /// Globs. With any, pipelines are looked for only here and in `.attractor/`. Those here may start
    /// themselves.
    "include" bounds.include = globs;
    /// Globs. Pipelines are never looked for here.
    "exclude" bounds.exclude = globs;
    /// How long a finished run's branch stays.
    "keep" keep = duration;
    /// `hidden` keeps runs out of `refs/heads`.
    "run_refs" run_refs = run_refs;
    /// Whether a gate on unpublished work opens a pull request of its own.
    "review_pr" review_pr = flag;
    /// Whether a pipeline may run on a fork's pull request.
    "forks" forks = flag;
    /// Whether a public repository's prompts, replies and context are stored unencrypted.
    "transcripts" transcripts = flag;
    /// The logins of bots whose commands count.
    "bots" bots = logins;
    /// Git pathspecs. Changes to these, as to the built-in protected paths, are published only as a pull
    /// request.
    "protected" protected = pathspecs;
    /// How long a silent worker keeps its run before another takes it over. At least `1s`.
    "lease" lease = lease;
    /// `actions` has a server leave the work to GitHub Actions.
    "runner" runner = runner;
    /// The most runs that the repository has going at one time.
    "runs_at_once" runs_at_once = count;
    /// The most runs that the repository starts in a day.
    "runs_per_day" runs_per_day = count;
    /// The most dollars that the repository's runs spend in a day.
    "usd_per_day" usd_per_day = dollars;
    /// The ceiling on a run's budget, in dollars.
    "max_budget_usd" ceilings.budget_usd = most_dollars;
    /// The ceiling on a run's steps.
    "max_steps" ceilings.steps = most;
    /// The ceiling on a run's agent calls.
    "max_agent_visits" ceilings.agent_visits = most;
    /// The ceiling on a run's visits to one node.
    "max_node_visits" ceilings.node_visits = most;
    /// A shell command that runs in every new worktree.
    "setup" setup = command;
    /// The names of the server's variables that steps get in the sandbox.
    "env" grants.env = variables;
    /// Full paths on the server that steps can read in the sandbox.
    "read_paths" grants.read_paths = absolute_paths;
    /// Folders under `~/` that the repository's runs share in the sandbox.
    "cache_paths" grants.cache_paths = home_paths;
    /// `none` leaves steps no network. Agents still reach their model.
    "network" grants.network = network;
}

/// Sets what `source` says, and finds what is wrong with each key.
pub fn apply(source: &str, config: &mut Config) -> Vec<Finding> {
    let entries = match yaml::entries(source) {
        Ok(entries) => entries,
        Err(finding) => return vec![finding],
    };
    let mut seen = HashSet::new();
    let set = |(key, value): &(Scalar, Value)| {
        let span = key.span.unwrap_or_default();
        let &(name, set) =
            KEYS.iter().find(|(name, _)| *name == key.text).ok_or_else(|| unknown(&key.text, span))?;
        match value {
            _ if !seen.insert(name) => {
                Err(Rule::SETTINGS.at(span, format!("`{name}` is set twice")).fix("keep one of them"))
            }
            Value::Empty => Ok(()),
            _ => set(config, &Entry { name, span, value }),
        }
    };
    entries.iter().map(set).filter_map(Result::err).collect()
}

fn unknown(name: &str, span: Span) -> Finding {
    let names = Vec::from_iter(KEYS.iter().map(|(name, _)| *name));
    let fix = did_you_mean(name, &names).unwrap_or_else(|| format!("use one of `{}`", names.join("`, `")));
    Rule::SETTINGS.at(span, format!("there is no setting {}", quoted(name))).fix(fix)
}

struct Entry<'a> {
    name: &'static str,
    /// The key's.
    span: Span,
    value: &'a Value,
}

impl Entry<'_> {
    fn flag(&self) -> Result<bool, Finding> {
        self.one("`true` or `false`", |text| text.to_lowercase().parse().ok())
    }

    fn count(&self) -> Result<u32, Finding> {
        self.one("a whole number, 0 or more", |text| text.parse().ok())
    }

    fn dollars(&self) -> Result<f64, Finding> {
        self.one("an amount of dollars, such as `50` or `2.50`", |text| {
            text.trim_start_matches('$').parse().ok().filter(|sum: &f64| sum.is_finite() && *sum >= 0.0)
        })
    }

    fn most(&self) -> Result<Option<u32>, Finding> {
        self.one("a whole number, 1 or more", |text| text.parse().ok().filter(|most| *most > 0)).map(Some)
    }

    fn most_dollars(&self) -> Result<Option<f64>, Finding> {
        self.dollars().map(Some)
    }

    fn duration(&self) -> Result<Duration, Finding> {
        self.one("a duration of up to a year, with its unit, such as `12h` or `30d`", with_unit)
    }

    fn lease(&self) -> Result<Duration, Finding> {
        self.one("a duration of at least `1s`, with its unit, such as `90s` or `5m`", |text| {
            with_unit(text).filter(|time| time.as_secs() >= 1)
        })
    }

    fn run_refs(&self) -> Result<RunRefs, Finding> {
        self.one("`branches` or `hidden`", |text| match text.to_lowercase().as_str() {
            "branches" => Some(RunRefs::Branches),
            "hidden" => Some(RunRefs::Hidden),
            _ => None,
        })
    }

    fn runner(&self) -> Result<Runner, Finding> {
        self.one("`server` or `actions`", |text| match text.to_lowercase().as_str() {
            "server" => Some(Runner::Server),
            "actions" => Some(Runner::Actions),
            _ => None,
        })
    }

    fn network(&self) -> Result<Network, Finding> {
        self.one("`open` or `none`", |text| match text.to_lowercase().as_str() {
            "open" => Some(Network::Open),
            "none" => Some(Network::None),
            _ => None,
        })
    }

    fn command(&self) -> Result<Option<String>, Finding> {
        self.one("one shell command, such as `npm ci && npm run build`", |text| Some(Some(text.to_owned())))
    }

    fn variables(&self) -> Result<Vec<String>, Finding> {
        self.each("a list of the server's variables, by name, such as `[NPM_TOKEN]`", |text| {
            let is_name = text.starts_with(|c: char| !c.is_ascii_digit())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            is_name
                .then(|| text.to_owned())
                .ok_or_else(|| format!("{} is not a variable's name", quoted(text)))
        })
    }

    fn absolute_paths(&self) -> Result<Vec<String>, Finding> {
        self.each("a list of full paths with no `..`, such as `[/opt/android-sdk]`", |text| {
            below(text, "/")
                .map(|path| format!("/{path}"))
                .ok_or_else(|| format!("{} is not such a path", quoted(text)))
        })
    }

    fn home_paths(&self) -> Result<Vec<String>, Finding> {
        self.each("a list of folders in the home, such as `[~/.cargo/registry, ~/.npm]`", |text| {
            below(text, "~/").ok_or_else(|| format!("{} is not a folder in the home", quoted(text)))
        })
    }

    fn logins(&self) -> Result<Vec<String>, Finding> {
        self.each("a list of logins, such as `[\"renovate[bot]\", release-robot]`", |text| {
            let login = text.trim_start_matches('@');
            let name = login.strip_suffix("[bot]").unwrap_or(login);
            let is_login =
                !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            is_login.then(|| login.to_owned()).ok_or_else(|| format!("{} is not a login", quoted(text)))
        })
    }

    fn pathspecs(&self) -> Result<Vec<String>, Finding> {
        self.each("a list of git pathspecs from the root, such as `[deploy, \"*.lock\"]`", |text| {
            // A pathspec that excludes would lift the protection from other paths.
            let is_usable = gix::pathspec::parse(text.as_bytes(), Default::default()).is_ok_and(|spec| {
                let is_inside = pipeline::join("", &spec.path().to_string()).is_some();
                is_inside && !spec.is_excluded() && spec.attributes.is_empty() && !text.starts_with('!')
            });
            is_usable.then(|| text.to_owned()).ok_or_else(|| format!("{} cannot be protected", quoted(text)))
        })
    }

    fn globs(&self) -> Result<Globs, Finding> {
        let mut globs = Globs::default();
        self.each("a list of globs from the root, such as `[ci, \"**/*.flow.dot\"]`", |text| {
            globs.add(text)
        })?;
        Ok(globs)
    }

    fn one<T>(&self, wanted: &str, read: impl Fn(&str) -> Option<T>) -> Result<T, Finding> {
        match self.value {
            Value::Scalar(scalar) => read(&scalar.text).ok_or_else(|| self.wrong(self.value, wanted)),
            other => Err(self.wrong(other, wanted)),
        }
    }

    /// One value stands for a list of one, unless it looks like a list that lacks its brackets.
    fn each<T>(
        &self,
        wanted: &str,
        mut read: impl FnMut(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, Finding> {
        let items = match self.value {
            Value::List(items) => items,
            Value::Scalar(Scalar { text, .. })
                if text.contains([' ', '\n']) || text.contains(',') && !text.contains('{') =>
            {
                return Err(self.wrong(self.value, wanted));
            }
            alone => std::slice::from_ref(alone),
        };
        let read = |item: &Value| match item {
            Value::Scalar(Scalar { text, span }) => read(text).map_err(|why| {
                Rule::SETTINGS.at(span.unwrap_or(self.span), why).fix(format!("use {wanted}"))
            }),
            other => Err(self.wrong(other, wanted)),
        };
        items.iter().filter(|item| !matches!(item, Value::Empty)).map(read).collect()
    }

    fn wrong(&self, value: &Value, wanted: &str) -> Finding {
        let (span, what) = match value {
            Value::Scalar(Scalar { text, span }) => {
                (span.unwrap_or(self.span), format!("be {}", quoted(text)))
            }
            Value::List(_) => (self.span, "be a list".to_owned()),
            Value::Empty | Value::Nested => (self.span, "hold nested values".to_owned()),
        };
        Rule::SETTINGS.at(span, format!("`{}` cannot {what}", self.name)).fix(format!("use {wanted}"))
    }
}

/// What follows `top` in `path`, if that leads only down.
fn below(path: &str, top: &str) -> Option<String> {
    let names: Vec<_> = path.strip_prefix(top)?.split('/').filter(|name| !["", "."].contains(name)).collect();
    (!names.is_empty() && !names.contains(&"..")).then(|| names.join("/"))
}

/// `keep: 30` means days to its author, and would mean seconds.
fn with_unit(text: &str) -> Option<Duration> {
    pipeline::duration(text).filter(|_| text.ends_with(char::is_alphabetic))
}
