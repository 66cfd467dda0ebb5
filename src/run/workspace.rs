//! A lane's folder on this machine. It is made when a node first needs it, and never outlives the worker.

use std::fs;
use std::path::{Path, PathBuf};

use tokio::time::Instant;

use super::job::Stage;
use super::{Commission, Run, RunId, Settings};
use crate::agent::Threads;
use crate::config::{Grants, Network, is_agent_setting};
use crate::engine::Track;
use crate::error::{Attempt, Error, Result};
use crate::exec::sandbox::{Enclosure, Folders};
use crate::exec::{Ending, Shell};
use crate::git::{Identity, Repo, Scratch, Thoroughness, Work, Worktree};
use crate::pipeline::Node;
use crate::text::{one_line, quoted, tail};

const SHOWN_OF_SETUP: usize = 600;

pub struct Workspace {
    pub worktree: Worktree,
    /// Has the objects of what is captured. On a forge, the mirror gets them only after screening.
    pub store: Repo,
    /// The agents keep their side of these in the workspace's home.
    pub threads: Threads,
    /// What every command's shell starts from.
    shell: Shell,
    scratch: Scratch,
    stages: u64,
    /// No node has run since every file was last looked at.
    is_fully_captured: bool,
}

/// All that it takes to make a workspace, owned, so that another thread can.
pub struct Order {
    repo: Repo,
    run: RunId,
    work: Work,
    commission: Option<Commission>,
    settings: Settings,
    identity: Identity,
    setup: Option<String>,
}

impl Order {
    /// For the lane in view.
    pub fn of(repo: &Repo, run: &Run, settings: &Settings, identity: Identity) -> Self {
        Self {
            repo: repo.clone(),
            run: run.manifest.run.clone(),
            work: run.checkpoint.work,
            commission: run.manifest.origin.commission().cloned(),
            settings: settings.clone(),
            identity,
            setup: run.manifest.origin.setup().map(Into::into),
        }
    }

    /// Makes the worktree and runs the repository's `setup` in it. Other tracks go on meanwhile.
    pub async fn fill(mut self) -> Result<Workspace> {
        let setup = self.setup.take();
        let made = tokio::task::spawn_blocking(|| Workspace::create(self)).await;
        let mut workspace = made.trying_to("make a worktree")??;
        if let Some(script) = setup {
            workspace.set_up(&script).await?;
        }
        Ok(workspace)
    }
}

impl Workspace {
    fn create(Order { repo, run, work, commission, settings, identity, .. }: Order) -> Result<Self> {
        let scratch = Scratch::new(&settings.work_folder, run.as_str())?;
        let place = |name| scratch.path().join(name);
        let store = if commission.is_some() { repo.quarantined(&place("objects"))? } else { repo.clone() };
        let worktree = Worktree::create(&store, scratch.path(), work, &identity)?;
        let [home, shared] = ["home", "shared"].map(place);
        fs::create_dir(&home).and_then(|()| fs::create_dir(&shared)).trying_to("make the run's folders")?;

        let mut shell = Shell::new(worktree.root().to_owned(), home.clone());
        shell.secrets = settings.secrets.clone();
        // A node that deletes its `.git` must not find a repository further up.
        shell.variables.push(("GIT_CEILING_DIRECTORIES".into(), scratch.path().into()));
        if let Some(Commission { grants, repository, .. }) = &commission {
            // The run may have been started by a server with other bounds.
            settings.check_grants(grants)?;
            if let Some(sandbox) = &settings.sandbox {
                let folders = Folders {
                    home: &home,
                    writable: &[worktree.root(), worktree.git_folder()],
                    read_only: &[&shared, &repo.objects_folder()?],
                    own: &place("sandbox"),
                };
                shell.enclosure = Some(Enclosure::new(sandbox, grants, &repository.to_string(), &folders)?);
                worktree.copy_lfs_objects()?;
            }
        }
        Ok(Self {
            worktree,
            store,
            threads: Threads::default(),
            shell,
            scratch,
            stages: 0,
            is_fully_captured: true,
        })
    }

    /// Runs the repository's `setup`. What that changes is not the run's work.
    async fn set_up(&mut self, script: &str) -> Result<()> {
        let output = self.shell.run(script, None).await;
        if output.ending != Ending::Exited(0) {
            let said = one_line(tail(output.log.trim(), SHOWN_OF_SETUP), SHOWN_OF_SETUP);
            let with = if said.is_empty() { "" } else { ": " };
            return Err(Error::new(format!("`setup` failed ({}){with}{said}", output.ending))
                .hint("resume to try it again; a change to the setting needs a new run"));
        }
        self.worktree.disown_changes()
    }

    /// The worktree's state, unless it cannot have changed since the last capture.
    pub fn capture(&mut self, thoroughness: Thoroughness) -> Result<Option<Work>> {
        if self.is_fully_captured {
            return Ok(None);
        }
        self.is_fully_captured = thoroughness == Thoroughness::Everything;
        self.worktree.capture(thoroughness).map(Some)
    }

    /// Brings the worktree to `work` in place. After `false`, it is of no further use.
    pub fn switch(&mut self, work: Work) -> Result<bool> {
        let is_done = self.worktree.follow(work)? || self.worktree.switch(work)?;
        if is_done && self.shell.enclosure.is_some() {
            self.worktree.copy_lfs_objects()?;
        }
        Ok(is_done)
    }

    /// Lays out what a node gets for one attempt.
    pub fn stage(&mut self, run: &Run, node: &Node, track: &Track) -> Result<Stage> {
        self.stages += 1;
        self.is_fully_captured = false;
        if let Some(commission) = run.manifest.origin.commission().filter(|_| node.agent().is_some()) {
            self.worktree.swap_in(commission.trusted, is_agent_setting)?;
        }
        let folder = self.scratch.path().join(format!("stage-{}", self.stages));
        let context = context_file(&folder);
        let json = serde_json::to_vec(&track.context).trying_to("write the context")?;
        fs::create_dir(&folder)
            .and_then(|()| fs::write(&context, json))
            .trying_to("make the step's folder")?;
        let mut shell = self.shell.clone();
        if let Some(folder) = run.pipeline().child_of(node).and_then(|child| child.folder.as_deref()) {
            let inside =
                shell.folder.join(folder).canonicalize().ok().filter(|it| it.starts_with(&shell.folder));
            shell.folder = inside.ok_or_else(|| {
                Error::new(format!("the worktree has no folder {} (stack.child_workdir)", quoted(folder)))
                    .hint("have an earlier step make it, and start a new run")
            })?;
        }
        shell.variables.extend(run.environment(node, track));
        shell.variables.extend([
            ("ATTRACTOR_STAGE_DIR".into(), folder.clone().into()),
            ("ATTRACTOR_CONTEXT".into(), context.into()),
        ]);
        shell.deadline = Instant::now() + node.timeout.unwrap_or(Shell::USUAL_TIMEOUT);
        shell.enclosure = shell.enclosure.map(|enclosure| enclosure.with(&folder));
        Ok(Stage { shell, folder })
    }
}

impl Settings {
    /// Refuses what this worker may not grant, or cannot enforce.
    pub fn check_grants(&self, grants: &Grants) -> Result<()> {
        match &self.sandbox {
            Some(sandbox) => sandbox.check(grants),
            None if grants.network == Network::None => {
                Err(Error::new("the settings say `network: none`, and only the sandbox can see to that")
                    .hint("start the server without `--sandbox off`, or take the setting out"))
            }
            None => Ok(()),
        }
    }
}

/// In the shared folder, where a node can read it but put nothing in its place.
fn context_file(stage: &Path) -> PathBuf {
    stage.with_file_name("shared").join(stage.file_name().unwrap_or_default()).with_extension("json")
}

impl Drop for Stage {
    fn drop(&mut self) {
        // The next step need not wait for the disk. Whatever resists goes with the whole workspace.
        let folder = std::mem::take(&mut self.folder);
        let remove = move || (fs::remove_file(context_file(&folder)), fs::remove_dir_all(&folder));
        let _ = tokio::runtime::Handle::try_current().map(|tasks| tasks.spawn_blocking(remove));
    }
}
