//! `attractor init`. It adds what is missing, and of what is there it changes only the marked triggers
//! and its own placeholder for the Action.

mod app;
pub mod checkout;
mod cron;
pub mod drift;
mod files;
mod keys;
mod next_steps;
mod stack;
mod template;
mod triggers;

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::arguments::Init;
use super::{Exit, output, runtime};
use crate::config::{Config, Runner};
use crate::error::{Attempt, Error, Result};
use crate::git::Repo;
use crate::lint;
use crate::local::disk;
use crate::pipeline::{Loaded, Sources};
use checkout::{Checkout, RELAY, VALIDATE, WORKER};
pub use files::own_action;
use keys::Keys;
use next_steps::Done;
use stack::Stack;
pub use template::Template;
use triggers::Surroundings;

const STARTER: &str = ".attractor/implement.dot";

/// A file, and the text that it should have.
type Change = (&'static str, String);

pub fn init(arguments: &Init) -> Result<Exit> {
    let repo = Repo::discover(&disk::current_folder()?)?;
    let root = repo
        .root()
        .ok_or_else(|| Error::new("this repository has no checkout").hint("run this in a clone"))?;
    let (root, mut pipelines) =
        (root.canonicalize().trying_to("find the repository's root")?, disk::pipelines()?);
    let before = Checkout::new(&root, &[]);
    let mut stack = Stack::detect(&|name| before.read(name));
    stack.test = arguments.test.clone().or(stack.test);
    stack.update = arguments.update.clone().or(stack.update);
    let templates = templates(&arguments.templates, &before, &stack)?;
    pipelines.extend(templates.iter().map(|files| as_if_written(&root, files)));
    let checkout = Checkout::new(&root, &pipelines);
    let is_dispatched = checkout.config.runner == Runner::Actions;

    let mut changes = templates.concat();
    changes.extend(starters(&checkout, &stack, !templates.is_empty()));
    // An App with a webhook has a server, which needs no workflow unless it leaves the work to one.
    // So, it seems, has a repository that was set up with none, and now wants only a template.
    let is_only_adding =
        !arguments.templates.is_empty() && !arguments.app.is_wanted && checkout.has(Config::PATH);
    let has_server = arguments.app.webhook_url.is_some() || is_only_adding;
    let has_worker = !has_server || is_dispatched || checkout.has(WORKER);
    if has_worker {
        let surroundings = Surroundings {
            default_branch: repo.likely_default_branch()?,
            checks: checkout.checks(),
            has_long_wait: checkout.has_long_wait(),
        };
        changes.extend(workflows(&checkout, &stack, &surroundings, &arguments.action)?);
        name_the_action(&checkout, &arguments.action, &mut changes);
        changes.iter().filter(|(path, _)| [RELAY, WORKER].contains(path)).try_for_each(check_yaml)?;
    }
    changes.iter().try_for_each(|(path, _)| checkout.refuse_links_in(path))?;
    let is_worker_new = has_worker && !checkout.has(WORKER);
    let lacks_action = is_worker_new && arguments.action == own_action();
    let mut done =
        Done { has_worker, is_worker_new, lacks_action, has_changes: !changes.is_empty(), ..Done::default() };
    if is_worker_new && !is_dispatched {
        done.state_key = Some(Keys::open(&root)?.state_key()?);
    }
    if arguments.app.is_wanted {
        done.app = Some(runtime()?.block_on(app::create(&arguments.app, &Keys::open(&root)?))?);
    }
    for (path, text) in &changes {
        let verb = if checkout.has(path) { "Updated" } else { "Wrote" };
        checkout.write(path, text)?;
        let note = match &stack.test {
            Some(test) if path.ends_with(".dot") && text.contains(test) => {
                format!(", which tests with `{test}`")
            }
            None if *path == STARTER => ", with no test step, as no test command was found".into(),
            _ => String::new(),
        };
        output::result(format_args!("{verb} {}{note}\n", disk::shown(&root.join(path))))?;
    }
    output::result(next_steps::list(&done))?;
    if changes.iter().any(|(path, _)| *path == STARTER) {
        output::result("\nFor more pipelines, see `--template` in `attractor init --help`.\n")?;
    }
    Ok(Exit::Success)
}

/// The files of each template that is asked for, unless one of them is there already.
fn templates(asked: &[Template], checkout: &Checkout, stack: &Stack) -> Result<Vec<Vec<Change>>> {
    let mut all = Vec::new();
    for template in Template::value_variants().iter().filter(|template| asked.contains(template)) {
        match template.paths().find(|path| checkout.has(path)) {
            Some(path) => output::warning(
                &Error::new(format!("{path} is there already, so it is left as it is"))
                    .hint("to start again from the template, move it away first"),
            ),
            None => all.push(template.files(stack)?),
        }
    }
    Ok(all)
}

/// So that the workflows get its triggers. Its graph is the first of `files`.
fn as_if_written(root: &Path, files: &[Change]) -> (PathBuf, Loaded) {
    let (path, graph) = &files[0];
    let files = files.iter().map(|(path, text)| (path.to_string(), text.as_str().into())).collect();
    (root.join(path), lint::check(path, graph.as_bytes(), &Sources { files, ..Sources::default() }))
}

fn starters(checkout: &Checkout, stack: &Stack, adds_template: bool) -> Vec<Change> {
    let pipeline = checkout.pipelines.is_empty().then(|| (STARTER, files::pipeline(stack)));
    let lacks_setup = (pipeline.is_some() || adds_template)
        && checkout.has(Config::PATH)
        && checkout.config.setup.is_none();
    if let Some(setup) = stack.setup.as_ref().filter(|_| lacks_setup) {
        let lack = Error::new("the settings have no `setup`, so the tests may lack their dependencies");
        output::warning(&lack.hint(format!("add `setup: {setup}` to {}", Config::PATH)));
    }
    let all = pipeline.into_iter().chain([(Config::PATH, files::settings(stack))]);
    all.filter(|(path, _)| !checkout.has(path)).collect()
}

fn workflows(
    checkout: &Checkout,
    stack: &Stack,
    surroundings: &Surroundings,
    action: &str,
) -> Result<Vec<Change>> {
    let (all, runner) = (checkout.triggers(), checkout.config.runner);
    let worker = files::worker(action, stack, runner);
    if runner == Runner::Actions {
        for path in [VALIDATE, RELAY].into_iter().filter(|path| checkout.has(path)) {
            output::warning(
                &Error::new(format!("with `runner: actions`, the server does the job of {path}"))
                    .hint("delete it"),
            );
        }
        return Ok(Vec::from_iter(with_triggers(checkout, WORKER, worker, |_| Vec::new())));
    }
    if let Some(broken) = checkout.broken_listener() {
        return Err(Error::new(format!("{} has errors, so its triggers are not known", broken.sources.path))
            .hint("see `attractor validate`"));
    }
    let changes = [
        (!checkout.has(VALIDATE)).then(|| (VALIDATE, files::validate(action))),
        with_triggers(checkout, RELAY, files::relay(), |_| triggers::of_relay(&all)),
        with_triggers(checkout, WORKER, worker, |old| triggers::of_worker(&all, surroundings, old)),
    ];
    Ok(changes.into_iter().flatten().collect())
}

/// Puts `action` where an earlier `init` left the placeholder.
fn name_the_action(checkout: &Checkout, action: &str, changes: &mut Vec<Change>) {
    let (old, new) = (files::uses(&own_action()), files::uses(action));
    for path in [VALIDATE, WORKER].into_iter().filter(|_| old != new) {
        let planned = changes.iter().position(|(changed, _)| *changed == path);
        let text = planned.map(|at| changes[at].1.clone()).or_else(|| checkout.read_as_saved(path));
        let Some(text) = text.filter(|text| text.contains(&old)) else { continue };
        changes.retain(|(changed, _)| *changed != path);
        changes.push((path, text.replace(&old, &new)));
    }
}

/// A workflow that does not parse would stop the whole bot.
fn check_yaml((path, text): &Change) -> Result<()> {
    (serde_yaml::from_str::<serde_yaml::Value>(checkout::unmarked(text)).map(drop))
        .trying_to(format!("update {path}, so nothing was changed"))
        .map_err(|error| {
            error.hint("mend that; a trigger of your own must not repeat one in the marked block")
        })
}

/// The workflow that is at `path`, or else `fresh`, with `lines` in its block. None if that changes nothing.
fn with_triggers(
    checkout: &Checkout,
    path: &'static str,
    fresh: String,
    lines: impl Fn(&str) -> Vec<String>,
) -> Option<Change> {
    let is_new = !checkout.has(path);
    let text = if is_new { fresh } else { checkout.read_as_saved(path).unwrap_or_default() };
    // Bytes that are not UTF-8 would not survive being written back.
    let Some(block) = triggers::block(&text).filter(|_| !text.contains(char::REPLACEMENT_CHARACTER)) else {
        output::warning(
            &Error::new(format!(
                "{path} has no block of triggers that `init` can read, so it is left as it is"
            ))
            .hint("keep its `on` up to date yourself, or delete it and run `attractor init` again"),
        );
        return None;
    };
    let updated = triggers::spliced(&text, block.clone(), &lines(&text[block]));
    (is_new || updated != text).then_some((path, updated))
}
