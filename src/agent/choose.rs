//! Which agent takes a node: the one that it names, or else the first here that can.

use std::ffi::OsString;
use std::fmt;

use super::api::Api;
use super::program::{Claude, Codex, Gemini, OpenCode};
use super::{Harness, Provider, Providers, Request};
use crate::error::{Error, Result};
use crate::pipeline::ModelSettings;
use crate::text::quoted;

pub struct Known {
    pub name: &'static str,
    pub harness: &'static dyn Harness,
    /// Where its program comes from. The built-in agent has none.
    package: Option<&'static str>,
    providers: &'static [Provider],
}

/// In order of preference.
static KNOWN: &[Known] = &[
    program("claude", &Claude, "@anthropic-ai/claude-code", &[Provider::Anthropic]),
    program("codex", &Codex, "@openai/codex", &[Provider::OpenAi]),
    program("gemini", &Gemini, "@google/gemini-cli", &[Provider::Gemini]),
    program("opencode", &OpenCode, "opencode-ai", &Provider::ALL),
    Known { name: "api", harness: &Api, package: None, providers: &Provider::ALL },
];

const fn program(
    name: &'static str,
    harness: &'static dyn Harness,
    package: &'static str,
    providers: &'static [Provider],
) -> Known {
    Known { name, harness, package: Some(package), providers }
}

/// The agents that a worker has.
#[derive(Clone, Default)]
pub struct Agents {
    /// Replaces every harness.
    command: Option<String>,
    providers: Providers,
    installed: Vec<&'static str>,
    /// Whether a program may use the login of whoever runs it.
    has_logins: bool,
}

/// An agent, and the settings for it, with no prompt yet.
pub struct Assignment {
    pub agent: Assignee,
    pub request: Request,
}

pub enum Assignee {
    /// The prompt on standard input, the reply on standard output.
    /// With providers it goes through the proxy, and otherwise has the environment as it is.
    Command(String, Option<Providers>),
    Proxied(&'static Known, Provider, Providers),
    LoggedIn(&'static Known),
}

impl Agents {
    /// What the bot has: the programs on `PATH`, and the keys in its environment.
    pub fn of_bot(command: Option<String>) -> Self {
        let installed =
            KNOWN.iter().map(|known| known.name).filter(|name| which::which(name).is_ok()).collect();
        Self { command, providers: Providers::from_environment(), installed, has_logins: false }
    }

    /// A person has their own logins too.
    pub fn of_user(command: Option<String>) -> Self {
        Self { has_logins: true, ..Self::of_bot(command) }
    }

    pub fn assign(&self, settings: &ModelSettings) -> Result<Assignment> {
        if let Some(command) = &self.command {
            let has_key = Provider::ALL.into_iter().any(|provider| self.providers.has_key(provider));
            let providers = (has_key && !self.has_logins).then(|| self.providers.clone());
            return Ok(Assignment {
                agent: Assignee::Command(command.clone(), providers),
                request: Request { origins: settings.origins.clone(), ..Request::default() },
            });
        }
        let Some(name) = &settings.harness else { return self.first_able(settings) };
        let known =
            KNOWN.iter().find(|known| known.name.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
                let names = Vec::from_iter(KNOWN.iter().map(|known| known.name)).join("`, `");
                Error::new(format!("there is no harness {}", quoted(name)))
                    .hint(format!("use one of `{names}`"))
            })?;
        self.offer(known, &Request::of(settings)?)
    }

    fn first_able(&self, settings: &ModelSettings) -> Result<Assignment> {
        let (mut requests, mut faults) = (Vec::new(), Vec::new());
        for known in KNOWN {
            match settings.under(known.name).map(Request::of) {
                Some(Ok(request)) => requests.push((known, request)),
                Some(Err(fault)) => faults.push(fault),
                None => {}
            }
        }
        let Some((_, last)) = requests.last() else {
            return Err(faults.into_iter().next().unwrap_or_else(|| self.nobody(None)));
        };
        let at_hand = requests
            .iter()
            .filter(|(known, request)| self.is_installed(known) && self.way(known, request).is_ok());
        // A key is known to be there. A login is only hoped for.
        let best =
            at_hand.map(|(known, request)| self.offer(known, request)).min_by_key(|offer| match offer {
                Ok(Assignment { agent: Assignee::LoggedIn(_), .. }) => 1,
                Ok(_) => 0,
                Err(_) => 2,
            });
        best.unwrap_or_else(|| Err(self.nobody(last.provider)))
    }

    fn offer(&self, known: &'static Known, request: &Request) -> Result<Assignment> {
        if let Some(package) = known.package.filter(|_| !self.is_installed(known)) {
            return Err(Error::new(format!("there is no `{}` on PATH", known.name))
                .hint(format!("install it with `npm install --global {package}`")));
        }
        let (agent, mut request) = (self.way(known, request)?, request.clone());
        if let Assignee::Proxied(_, provider, _) = agent {
            request.provider = Some(provider);
        }
        known.harness.check(&request).map_err(|refusal| {
            let hint =
                refusal.next_step().unwrap_or("remove the setting, or choose another `harness`").to_owned();
            refusal.about(format!("the harness `{}`", known.name)).hint(hint)
        })?;
        Ok(Assignment { agent, request })
    }

    /// How the harness would reach a model.
    fn way(&self, known: &'static Known, request: &Request) -> Result<Assignee> {
        match &request.options.connection {
            Some(_) if self.has_logins => return Ok(Assignee::LoggedIn(known)),
            Some(name) => {
                return Err(Error::new(format!("the bot has no connection {}", quoted(name))).hint(
                    "use `anthropic`, `google` or `openai`, which with OPENAI_BASE_URL reaches any compatible one",
                ));
            }
            None => {}
        }
        let serves = |provider: &Provider| request.provider.is_none_or(|wanted| wanted == *provider);
        let providers = Vec::from_iter(known.providers.iter().copied().filter(serves));
        match (providers.iter().find(|provider| self.providers.has_key(**provider)), request.provider) {
            (Some(provider), _) => Ok(Assignee::Proxied(known, *provider, self.providers.clone())),
            (None, Some(wanted)) if providers.is_empty() => {
                Err(Error::new(format!("the harness `{}` cannot use {wanted}'s models", known.name))
                    .hint("choose another `harness`, or another model"))
            }
            (None, _) if self.has_logins && known.package.is_some() => Ok(Assignee::LoggedIn(known)),
            (None, _) => Err(Error::new(format!("the harness `{}` has no key", known.name))
                .hint(format!("set {}", key_variables(&providers)))),
        }
    }

    fn is_installed(&self, known: &Known) -> bool {
        known.package.is_none() || self.installed.contains(&known.name)
    }

    fn nobody(&self, provider: Option<Provider>) -> Error {
        let providers = provider.map_or(Provider::ALL.into(), |provider| vec![provider]);
        let programs = KNOWN.iter().filter(|known| known.package.is_some());
        let programs = programs.filter(|known| known.providers.iter().any(|own| providers.contains(own)));
        let programs = Vec::from_iter(programs.map(|known| known.name)).join(" or ");
        let login =
            if self.has_logins { format!(", install and log in to {programs}") } else { String::new() };
        Error::new("there is no agent")
            .hint(format!("set {}{login}, or pass `--agent-command`", key_variables(&providers)))
    }
}

fn key_variables(providers: &[Provider]) -> String {
    Vec::from_iter(providers.iter().copied().map(Providers::key_variable)).join(" or ")
}

impl Assignment {
    /// What a step is told of the harness that was chosen, and of the settings that came with the choice.
    pub fn variables(&self, written: &ModelSettings) -> [(String, OsString); 3] {
        let (harness, Request { model, effort, .. }) =
            (self.agent.harness().map(|known| known.name), &self.request);
        let variable = |name: &str, chosen: Option<&str>, written: Option<&str>, usual: &str| {
            (format!("ATTRACTOR_{name}"), chosen.or(written).unwrap_or(usual).into())
        };
        [
            variable("HARNESS", harness, written.harness.as_deref(), ""),
            variable("MODEL", model.as_deref(), written.model.as_deref(), ""),
            variable("EFFORT", effort.as_deref(), written.effort.as_deref(), "high"),
        ]
    }
}

impl Assignee {
    /// Those that it reaches through the proxy.
    pub fn providers(&self) -> Option<&Providers> {
        match self {
            Self::Command(_, providers) => providers.as_ref(),
            Self::Proxied(_, _, providers) => Some(providers),
            Self::LoggedIn(_) => None,
        }
    }

    pub fn harness(&self) -> Option<&'static Known> {
        match self {
            Self::Command(..) => None,
            Self::Proxied(known, ..) | Self::LoggedIn(known) => Some(known),
        }
    }
}

impl fmt::Display for Assignee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command(..) => f.write_str("the agent command"),
            Self::Proxied(known, provider, _) => write!(f, "{}, with the {provider} key", known.name),
            Self::LoggedIn(known) => write!(f, "{}, with its own login", known.name),
        }
    }
}

#[cfg(test)]
mod tests;
