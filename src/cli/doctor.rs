//! `attractor doctor`: what works on this machine and in this repository, and the fix for what does not.

use std::path::Path;

use serde_yaml::Value;

use super::arguments::{Doctor, Keys};
use super::init::checkout::{Checkout, RELAY, VALIDATE, WORKER};
use super::init::{drift, own_action};
use super::outfit::{given, missing_flag};
use super::output::{BAD, GOOD, PENDING, paint};
use super::{Exit, output};
use crate::agent::{Agents, Provider, Providers};
use crate::config::Runner;
use crate::error::{Error, Result};
use crate::exec::{Secrets, sandbox};
use crate::forge::{Account, Credentials, RepoName};
use crate::git::{self, SigningKey};
use crate::lint::{self, Diagnostic};
use crate::local::disk;
use crate::pipeline::{ModelSettings, Severity};
use crate::run::StateKey;
use crate::text::{counted, printable};

enum Finding {
    Fine(String),
    /// Only some uses suffer.
    Doubt(Error),
    Fault(Error),
}
use Finding::{Doubt, Fault, Fine};

pub async fn doctor(arguments: Doctor) -> Result<Exit> {
    let (here, found) = (disk::current_folder()?, disk::search_here()?);
    let checkout = disk::repository_root(&here).map(|root| Checkout::new(root, &found.pipelines));
    let has_worker = checkout.as_ref().is_some_and(|checkout| checkout.has(WORKER));
    let agents = Agents::of_user(given(arguments.agent_command.as_deref()));
    let mut report = vec![
        ("git", git(checkout.as_ref()).await),
        ("sandbox", vec![sandbox()]),
        ("agents", agents_for(&agents, checkout.as_ref())),
        ("keys", keys(&arguments.keys)),
    ];
    if let Some(checkout) = &checkout {
        report.extend([
            ("pipelines", pipelines(checkout, &found.problems)),
            ("workflows", workflows(checkout)),
        ]);
    }
    for repo in &arguments.repos {
        report.push((
            "access",
            access(&arguments, repo, has_worker).await.unwrap_or_else(|error| vec![Fault(error)]),
        ));
    }

    let secrets = Secrets::with_environment(arguments.keys.token.clone());
    let mut exit = Exit::Success;
    for (topic, finding) in report.iter().flat_map(|(topic, all)| all.iter().map(move |one| (topic, one))) {
        let (style, level, text, fix) = match finding {
            Fine(text) => (GOOD, "ok", text.clone(), None),
            Doubt(why) if !arguments.strict => (PENDING, "warning", why.to_string(), why.next_step()),
            Doubt(why) | Fault(why) => {
                exit = Exit::Usage;
                (BAD, "error", why.to_string(), why.next_step())
            }
        };
        let fix = fix.map(|fix| format!("{:19}fix: {fix}\n", "")).unwrap_or_default();
        let text = printable(&secrets.remove_from(format!("{text}\n{fix}")));
        output::result(format_args!("{}{topic:11}{text}", paint(style, format_args!("{level:8}"))))?;
    }
    Ok(exit)
}

async fn git(checkout: Option<&Checkout<'_>>) -> Vec<Finding> {
    let mut findings = vec![git::version().await.map_or_else(Fault, Fine)];
    let attributes = checkout.and_then(|checkout| checkout.read(".gitattributes")).unwrap_or_default();
    if attributes.contains("filter=lfs") {
        findings.push(git::lfs_version().await.map_or_else(Fault, Fine));
    }
    findings
}

fn sandbox() -> Finding {
    match sandbox::probe() {
        Ok(found) if found.hides_abstract_sockets => Fine(format!("{} works", found.program.display())),
        Ok(_) => Doubt(
            Error::new("it works, but steps can reach this machine's abstract Unix sockets")
                .hint("use Linux 6.12 or later, with Landlock; or set `network: none`"),
        ),
        Err(why) => Doubt(why.about("`serve` and `action` cannot run here")),
    }
}

/// Who takes an agent node that asks for nothing special, and each pipeline that asks for what is not here.
fn agents_for(agents: &Agents, checkout: Option<&Checkout>) -> Vec<Finding> {
    let usual = match agents.assign(&ModelSettings::default()) {
        Ok(assignment) => Fine(assignment.agent.to_string()),
        Err(why) => return vec![Doubt(why)],
    };
    let refusals = checkout.iter().flat_map(|checkout| checkout.pipelines).filter_map(|(file, loaded)| {
        let mut wanted = loaded.pipeline.as_ref()?.nodes.iter().filter_map(|node| node.agent());
        let why = wanted.find_map(|agent| agents.assign(&agent.settings).err())?;
        Some(Doubt(why.about(disk::shown(file))))
    });
    [usual].into_iter().chain(refusals).collect()
}

fn keys(keys: &Keys) -> Vec<Finding> {
    let providers = Providers::from_environment();
    let names =
        Vec::from_iter(Provider::ALL.into_iter().filter(|one| providers.has_key(*one)).map(Provider::id));
    let models = providers.check().map(|()| match &names[..] {
        [] => None,
        names => Some(format!("a model key is set for {}", names.join(" and "))),
    });
    let state = given(keys.state_key.as_deref()).map(|key| StateKey::new(&key)).transpose();
    let signing = keys.signing_key().and_then(|key| key.as_deref().map(SigningKey::new).transpose());
    let all = [
        models,
        state.map(|key| key.map(|_| "the state key is usable".into())),
        signing.map(|key| key.map(|_| "the signing key is usable".into())),
    ];
    let findings =
        Vec::from_iter(all.into_iter().filter_map(Result::transpose).map(|key| key.map_or_else(Fault, Fine)));
    if findings.is_empty() { vec![Fine("none is set".into())] } else { findings }
}

fn pipelines(checkout: &Checkout, of_settings: &[Diagnostic]) -> Vec<Finding> {
    let first_error =
        |file: &Path, loaded| lint::diagnose(loaded, &disk::shown(file), Severity::Error).into_iter().next();
    let errors = checkout.pipelines.iter().filter_map(|(file, loaded)| first_error(file, loaded));
    let faults = Vec::from_iter(of_settings.iter().cloned().chain(errors).map(|found| Fault(placed(found))));
    match checkout.pipelines.len() {
        _ if !faults.is_empty() => faults,
        0 => vec![Doubt(Error::new("there is none").hint("run `attractor init`"))],
        count => vec![Fine(format!("{} with no errors", counted(count, "pipeline")))],
    }
}

fn workflows(checkout: &Checkout) -> Vec<Finding> {
    let missing = |path: &str| Error::new(format!("there is no {path}")).hint("run `attractor init`");
    let mut doubts: Vec<_> = match (checkout.has(WORKER), checkout.config.runner) {
        (false, Runner::Actions) => return vec![Fault(missing(WORKER).about("`runner: actions`"))],
        (false, Runner::Server) => return vec![Fine("none, as a server or a terminal needs none".into())],
        (true, Runner::Actions) => Vec::new(),
        (true, Runner::Server) => {
            let absent = [VALIDATE, RELAY].into_iter().filter(|path| !checkout.has(path)).map(missing);
            absent.chain(drift::diagnose(checkout).into_iter().map(placed)).map(Doubt).collect()
        }
    };
    doubts.extend(
        [VALIDATE, RELAY, WORKER].into_iter().filter_map(|path| cannot_start(checkout, path)).map(Doubt),
    );
    if doubts.is_empty() { vec![Fine("they match the pipelines".into())] } else { doubts }
}

/// Why GitHub would start no job of a workflow: it cannot read it, or cannot find the Action that `init` wrote.
fn cannot_start(checkout: &Checkout, path: &str) -> Option<Error> {
    let workflow = match serde_yaml::from_str::<Value>(&checkout.read(path)?) {
        Ok(workflow) => workflow,
        // The drift rule has said so.
        Err(_) if path == WORKER && checkout.config.runner == Runner::Server => return None,
        Err(why) => {
            let invalid = Error::new(format!("{path} is not valid YAML: {why}"));
            return Some(invalid.hint("mend it, or delete it and run `attractor init`"));
        }
    };
    let jobs = workflow["jobs"].as_mapping().into_iter().flat_map(|jobs| jobs.values());
    let steps = jobs.filter_map(|job| job["steps"].as_sequence()).flatten();
    let mut actions = steps.filter_map(|step| step["uses"].as_str());
    actions.any(|action| action == own_action()).then(|| {
        Error::new(format!("{path} uses a placeholder for the Action, which GitHub cannot find"))
            .hint("run `attractor init --action OWNER/NAME@REF`; or, with a server, delete the workflows")
    })
}

async fn access(arguments: &Doctor, repo: &RepoName, has_worker: bool) -> Result<Vec<Finding>> {
    let missing = |flag: &str, what: &str| missing_flag("doctor", flag, what);
    let Some(credentials) = arguments.keys.credentials(missing)? else {
        let why = Error::new(format!("{repo} was not checked"));
        return Ok(vec![Doubt(why.hint("set ATTRACTOR_TOKEN, or ATTRACTOR_APP_ID and ATTRACTOR_APP_KEY"))]);
    };
    let (is_app, web_url) =
        (matches!(credentials, Credentials::App { .. }), arguments.forge.web_url(missing)?);
    let account = Account::connect(arguments.forge.kind, &web_url, None, credentials)?;
    let lacks = account.audit(repo).await.map_err(|error| error.about(repo))?;
    let mut findings = Vec::from_iter(lacks.into_iter().map(|lack| {
        if lack.stops_the_bot { Fault(lack.what.about(repo)) } else { Doubt(lack.what.about(repo)) }
    }));
    if findings.is_empty() {
        let able = if is_app {
            "App has every permission"
        } else {
            "token can push, and read issues and pull requests"
        };
        findings.push(Fine(format!("{repo}: the {able}")));
    }
    if has_worker && !is_app && account.may_jobs_open_pulls(repo).await? == Some(false) {
        findings.push(Doubt(Error::new(format!("{repo}: a job's own token may not open pull requests")).hint(
            "turn on \"Allow GitHub Actions to create and approve pull requests\" under Settings, Actions, General",
        )));
    }
    Ok(findings)
}

fn placed(Diagnostic { file, line, message, fix, .. }: Diagnostic) -> Error {
    Error::new(format!("{file}:{line}: {message}"))
        .hint(fix.unwrap_or_else(|| "see `attractor validate`".into()))
}
