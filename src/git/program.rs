//! The only place that runs the `git` program, for what gix lacks: pushing, repacking, LFS,
//! checking a mirror, and updating an existing checkout.

use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use tokio::process::Command;

use super::remote::SILENCE;
use super::{Remote, Repo, Sha};
use crate::error::{Attempt, Error, Result};
use crate::text::{one_line, quoted};

const OLDEST: [u32; 2] = [2, 32];
const INSTALL: &str = "install git 2.32 or later";
const PATIENCE: Duration = Duration::from_mins(10);
/// Well within the system's limit on arguments.
const UPLOADS_AT_ONCE: usize = 1000;

/// How a forge rejects a push that it has nothing against: its storage failed, or another push had the refs.
const MISHAPS: [&str; 7] = [
    "[remote failure]",
    "(failure)",
    "Internal Server Error",
    "failed to update ref",
    "cannot lock ref",
    "atomic transaction failed",
    "unable to migrate objects",
];
/// What git-lfs says when it gets a 5xx, a 429 or no reply. Its exit code is the same for a refusal.
const LFS_OUTAGES: [&str; 6] = ["Server error", "Fatal error", "Rate limit", "dial tcp", "read tcp", ": EOF"];

/// Beside the proxies, all that git may learn from this machine when it works on a mirror.
const INHERITED: [&str; 8] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "GIT_EXEC_PATH",
    "TMPDIR",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
];
/// How programs are told the way out of this machine.
pub const PROXY_VARIABLES: [&str; 8] = [
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
];

/// A mirror's LFS filter, which its nodes get too. It has the local store and no server, and the
/// settings that a repository's `.lfsconfig` could use to change that are fixed.
pub(super) const LFS_FILTER: &str = concat!(
    r#"env -i "PATH=$PATH" ${GIT_DIR:+"GIT_DIR=$GIT_DIR"} GIT_CONFIG_NOSYSTEM=1 git -c core.hooksPath=/dev/null"#,
    " -c lfs.url=file:///dev/null -c lfs.fetchinclude= -c lfs.fetchexclude= lfs filter-process",
);

/// One ref's change on a remote. It is made only if the ref is still at `from`.
#[derive(Clone, Debug)]
pub struct Update {
    pub name: String,
    pub from: Option<Sha>,
    pub to: Option<Sha>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Pushed {
    Done,
    /// Nothing changed, because a ref had moved or the remote said no. Holds its words.
    Refused(String),
}

impl Pushed {
    /// Whether git itself held the push back, since the remote's refs did not look as expected.
    pub fn is_stale(&self) -> bool {
        matches!(self, Self::Refused(why) if why.contains("(stale info)"))
    }
}

/// Removes the variables with which a git hook or alias would point git at the caller's repository.
pub fn without_git_environment(command: &mut Command) -> &mut Command {
    const LOCAL: [&str; 9] = [
        "GIT_DIR",
        "GIT_COMMON_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_SHALLOW_FILE",
        "GIT_NAMESPACE",
        "GIT_PREFIX",
    ];
    LOCAL.iter().fold(command, |command, name| command.env_remove(name)).env("GIT_TERMINAL_PROMPT", "0")
}

impl Repo {
    /// Makes all of the updates or none.
    pub async fn push(&self, remote: &Remote, updates: &[Update]) -> Result<Pushed> {
        self.lfs_upload(remote, updates).await?;
        let id = |sha: Option<Sha>| sha.map(String::from).unwrap_or_default();
        let settings = [
            (format!("http.{}.extraHeader", remote.url), remote.authorization()),
            ("http.followRedirects".into(), "false".into()),
            ("http.lowSpeedLimit".into(), "1".into()),
            // Longer than for a fetch, since a forge runs its hooks before it answers.
            ("http.lowSpeedTime".into(), (2 * SILENCE).as_secs().to_string()),
        ];
        let mut push = git_in_mirror(self.gix.git_dir(), &settings);
        push.args(["push", "--porcelain", "--atomic"])
            .args(
                updates
                    .iter()
                    .map(|update| format!("--force-with-lease={}:{}", update.name, id(update.from))),
            )
            .args(["--", &remote.url])
            .args(updates.iter().map(|update| format!("{}:{}", id(update.to), update.name)));
        let output = run(push).await?;
        if output.status.success() {
            return Ok(Pushed::Done);
        }
        let (report, complaints) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let why = match refusal(&report, &complaints) {
            Some(why) if !is_mishap(&why) => return Ok(Pushed::Refused(why)),
            why => why.unwrap_or_else(|| one_line(&complaints, 300)),
        };
        Err(Error::new(format!("cannot push to {}: {why}", remote.url)).passing())
    }

    /// Git would leave this to a hook, and hooks are off.
    async fn lfs_upload(&self, remote: &Remote, updates: &[Update]) -> Result<()> {
        for objects in self.lfs_objects_of(updates)?.chunks(UPLOADS_AT_ONCE) {
            let mut upload = self.lfs(remote);
            upload.args(["push", "--object-id", "origin"]).args(objects.iter().map(|object| &object.0));
            self.run_lfs(upload, &format!("upload LFS objects to {}", remote.url)).await?;
        }
        Ok(())
    }

    pub(super) async fn lfs_download(&self, remote: &Remote, commit: Sha) -> Result<()> {
        let mut download = self.lfs(remote);
        download.args(["fetch", "origin", &commit.to_string()]);
        self.run_lfs(download, &format!("fetch LFS objects from {}", remote.url)).await
    }

    fn lfs(&self, remote: &Remote) -> Command {
        let endpoint = format!("{}.git/info/lfs", remote.url.trim_end_matches('/').trim_end_matches(".git"));
        let settings = [
            ("remote.origin.url".into(), remote.url.clone()),
            // These outrank a repository's `.lfsconfig`.
            ("lfs.url".into(), endpoint.clone()),
            ("lfs.pushurl".into(), endpoint.clone()),
            // After one refusal, git-lfs notes in the mirror that it should ask a helper from then on.
            (format!("lfs.{endpoint}.access"), "none".into()),
            ("lfs.locksverify".into(), "false".into()),
            // Only here. The answer gives each object's address, and credentials of its own for that.
            (format!("http.{endpoint}/objects/batch.extraHeader"), remote.authorization()),
        ];
        let mut lfs = git_in_mirror(self.gix.git_dir(), &settings);
        lfs.arg("lfs");
        lfs
    }

    async fn run_lfs(&self, lfs: Command, action: &str) -> Result<()> {
        let output = run(lfs).await?;
        if output.status.success() {
            return Ok(());
        }
        let mut version = git_in_mirror(self.gix.git_dir(), &[]);
        version.args(["lfs", "version"]);
        if !run(version).await?.status.success() {
            return Err(no_lfs());
        }
        let complaints = one_line(&String::from_utf8_lossy(&output.stderr), 300);
        let error = Error::new(format!("cannot {action}: {complaints}"));
        if LFS_OUTAGES.iter().any(|words| complaints.contains(words)) {
            return Err(error.passing());
        }
        Err(error
            .hint("check that the forge serves LFS for this repository, and that its quota is not used up"))
    }

    /// Fast-forwards the user's current branch and files. Git refuses if that would lose anything.
    pub async fn fast_forward(&self, to: Sha) -> Result<()> {
        let root = self.root().ok_or_else(|| Error::new("this repository has no checkout"))?;
        let mut merge = git();
        merge
            .current_dir(root)
            .args(["merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore"])
            .arg(to.to_string());
        let output = run(merge).await?;
        let complaints = String::from_utf8_lossy(&output.stderr);
        let cause: Vec<_> = complaints.lines().filter(|line| !line.starts_with("hint:")).collect();
        if output.status.success() { Ok(()) } else { Err(Error::new(one_line(&cause.join(" "), 300))) }
    }
}

/// What the `git` program calls itself, if it is new enough.
pub async fn version() -> Result<String> {
    let said = answer_to(&["version"]).await?.unwrap_or_default();
    let numbers = said.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok());
    if numbers.lt(OLDEST) {
        return Err(Error::new(format!("{} is too old", quoted(&said))).hint(INSTALL));
    }
    Ok(said)
}

pub async fn lfs_version() -> Result<String> {
    answer_to(&["lfs", "version"]).await?.ok_or_else(no_lfs)
}

async fn answer_to(arguments: &[&str]) -> Result<Option<String>> {
    let mut git = git();
    git.args(arguments);
    let output = run(git).await?;
    Ok(output.status.success().then(|| one_line(&String::from_utf8_lossy(&output.stdout), 100)))
}

fn no_lfs() -> Error {
    Error::new("the repository uses Git LFS, and git-lfs is not installed")
        .hint("install git-lfs where the bot runs")
}

/// Merges the smaller packs and the loose objects, reachable or not. It blocks.
pub(super) fn repack(mirror: &Path) -> Result<()> {
    let mut repack = git_in_mirror(mirror, &[]).into_std();
    repack.args(["repack", "--quiet", "--geometric=2", "-d", "-n", "--no-write-bitmap-index"]);
    let output = repack.output().trying_to("run git")?;
    if output.status.success() {
        return Ok(());
    }
    let complaints = one_line(&String::from_utf8_lossy(&output.stderr), 300);
    Err(Error::new(format!("cannot repack {}: {complaints}", mirror.display()))
        .hint("it is only a cache: stop the bot and delete it"))
}

/// Whether the mirror has every object that its refs lead to. It blocks.
pub(super) fn is_connected(mirror: &Path) -> Result<bool> {
    let mut walk = git_in_mirror(mirror, &[]).into_std();
    let status =
        walk.args(["rev-list", "--objects", "--all", "--quiet"]).output().trying_to("run git")?.status;
    let code =
        status.code().ok_or_else(|| Error::new(format!("cannot check {}: {status}", mirror.display())))?;
    Ok(code == 0)
}

/// Git with no configuration but the mirror's and `settings`. Those go in the environment, since
/// any user can read a process's arguments.
fn git_in_mirror(mirror: &Path, settings: &[(String, String)]) -> Command {
    let mut git = git();
    git.env_clear().envs(
        INHERITED.iter().chain(&PROXY_VARIABLES).filter_map(|name| Some((name, std::env::var_os(name)?))),
    );
    // With no home, curl would look in the user's for a `.netrc`.
    git.current_dir(mirror).env("GIT_DIR", mirror).env("HOME", mirror);
    git.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_TERMINAL_PROMPT", "0"), ("LC_ALL", "C")]);
    git.env("GIT_CONFIG_COUNT", settings.len().to_string());
    for (index, (key, value)) in settings.iter().enumerate() {
        git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
    }
    git
}

fn git() -> Command {
    let mut git = Command::new("git");
    // In a group of its own, so that Ctrl-C reaches us and not a push that is half done.
    without_git_environment(&mut git)
        .env("LC_ALL", "C")
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .process_group(0);
    git.args(["-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0"]);
    git
}

async fn run(mut git: Command) -> Result<Output> {
    let finished = tokio::time::timeout(PATIENCE, git.output())
        .await
        .trying_to("wait any longer for git")
        .map_err(Error::passing)?;
    finished.trying_to("run git").map_err(|error| error.hint(INSTALL))
}

fn is_mishap(why: &str) -> bool {
    // The ref `a` keeps `a/b` from being locked for as long as it is there.
    MISHAPS.iter().any(|words| why.contains(words)) && !why.contains("exists; cannot create")
}

/// Why the remote refused, if the porcelain report shows that it did.
fn refusal(report: &str, complaints: &str) -> Option<String> {
    let reasons =
        report.lines().filter(|line| line.starts_with('!')).filter_map(|line| line.rsplit('\t').next());
    // In an atomic push, the innocent refs are rejected too.
    let reason = reasons.min_by_key(|reason| reason.contains("atomic"))?;
    let explanation: Vec<_> = complaints.lines().filter_map(|line| line.strip_prefix("remote:")).collect();
    Some(one_line(&format!("{reason} {}", explanation.join(" ")), 300))
}
