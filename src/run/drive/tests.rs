//! The driver with a host that has a forge's restrictions and powers. Secrets are tested through the command line.

use jiff::Timestamp;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{Settings, drive};
use crate::engine::{Answer, Selection, Status};
use crate::error::{Error, Result};
use crate::exec::Secrets;
use crate::git::testing::Checkout;
use crate::git::{Authorship, Identity, Overlap, Replayed, Sha};
use crate::lint::Valid;
use crate::pipeline::Node;
use crate::pipeline::{Sources, load};
use crate::run::Writeup;
use crate::run::{Event, Hazard, Host, Manifest, Origin, Question, Reply, Restrictions, Run, RunId};

const CI: &str = ".github/workflows/ci.yml";

struct Forge {
    checkout: Checkout,
    work_folder: TempDir,
    /// The branch that it moves the work onto whenever it is called.
    moves_onto: Option<&'static str>,
    refuses_pushes: bool,
}

impl Forge {
    /// `main` has a workflow and a file over the limit. `ahead` changes both.
    fn new() -> Self {
        let checkout = Checkout::new("");
        checkout.sh(&format!(
            "mkdir -p .github/workflows; echo old >{CI}; seq 1000 >large; save first
             git switch -qc ahead; echo theirs >{CI}; seq 2000 >large; save ahead; git switch -q main"
        ));
        Self { checkout, work_folder: tempfile::tempdir().unwrap(), moves_onto: None, refuses_pushes: false }
    }

    async fn run(&self, body: &str) -> Run {
        let graph = format!("digraph {{ start [shape=Mdiamond] exit [shape=Msquare] {body} }}");
        let valid = Valid::new(load("job.dot", graph.as_bytes(), &Sources::default())).unwrap();
        let manifest = Manifest {
            run: RunId::random("job"),
            pipeline: "job".into(),
            pipeline_commit: None,
            base: self.checkout.id("main"),
            goal: "Goal".into(),
            inputs: Default::default(),
            simulated: false,
            started_at: Timestamp::now(),
            origin: Origin::Terminal { auto_approve: false, apply_to: None, setup: None },
        };
        let mut run = Run::create(&self.checkout.repo, manifest, valid).unwrap();
        run.adopt(&self.checkout.repo).unwrap();
        self.resume(&mut run).await;
        run
    }

    async fn run_script(&self, script: &str) -> Run {
        self.run(&format!(
            r#"edit [type=tool, script="set -e; {script}"] save [type=commit] start -> edit -> save -> exit"#
        ))
        .await
    }

    async fn resume(&self, run: &mut Run) {
        let settings = Settings {
            agents: crate::agent::Agents::default(),
            handlers: Default::default(),
            work_folder: self.work_folder.path().into(),
            secrets: Secrets::new(["made-up-secret".into()]),
            sandbox: None,
            listener: None,
            stop: CancellationToken::new(),
        };
        drive(&self.checkout.repo, run, self, &settings).await.unwrap();
    }

    #[track_caller]
    fn published_changes(&self, run: &Run) -> String {
        assert_eq!(run.state().status, Status::Succeeded, "{:?}", run.state().reason);
        self.checkout.sh(&format!("echo $(git diff --name-status main {})", run.checkpoint.footing))
    }

    fn move_work(&self, run: &mut Run) -> Result<()> {
        let Some(onto) = self.moves_onto.map(|branch| self.checkout.id(branch)) else { return Ok(()) };
        let (work, from) = (run.checkpoint.work, run.checkpoint.footing);
        let replayed = self.checkout.repo.replay(work, from, onto, Overlap::Refuse, &Identity::bot())?;
        let Replayed::Done(work) = replayed else { panic!("{replayed:?}") };
        (run.summary.checkpoint.work, run.summary.checkpoint.footing) = (work, onto);
        Ok(())
    }
}

impl Host for Forge {
    fn observe(&self, _: &Run, _: Event<'_>) {}

    async fn ask(&self, run: &mut Run, _: &Question<'_>) -> Result<Reply> {
        self.move_work(run)?;
        Ok(Reply::Answer(Answer { selection: Selection::Approve, text: String::new(), by: "alice".into() }))
    }

    async fn publish(&self, run: &mut Run, _: Sha) -> Result<()> {
        self.move_work(run)?;
        if self.refuses_pushes {
            return Err(Error::new("refused"));
        }
        run.summary.checkpoint.land();
        Ok(())
    }

    async fn report(&self, _: &Run, _: &Node, _: &Writeup) -> Result<String> {
        unreachable!("these pipelines have no report step")
    }

    fn authorship(&self) -> Authorship {
        Authorship::of(Identity::bot())
    }

    fn restrictions(&self) -> Restrictions {
        Restrictions { largest_file: Some(1000), workflow_folders: &[".github/workflows"] }
    }
}

#[tokio::test]
async fn workflows_and_large_files_are_left_out_and_the_rest_is_published() {
    let forge = Forge::new();
    let script =
        format!("echo new made-up-secret >{CI}; seq 999 >big; seq 9 >.github/workflows.md; mv large moved");
    let mut run = forge.run_script(&script).await;

    assert_eq!(
        run.state().reason.as_deref().unwrap(),
        format!("changes were left out: `{CI}` is a workflow, `big` is over the forge's size limit")
    );
    let patch =
        format!("diff --git a/{CI} b/{CI}\n--- a/{CI}\n+++ b/{CI}\n@@ -1,1 +1,1 @@\n-old\n+new ***\n");
    let hazards: Vec<_> = run.checkpoint.withheld.iter().map(|entry| entry.hazard.clone()).collect();
    assert_eq!(hazards, [Hazard::Workflow { patch }, Hazard::Oversized]);

    forge.resume(&mut run).await;
    assert_eq!(forge.published_changes(&run), "A .github/workflows.md R100 large moved");
    assert_eq!(run.checkpoint.withheld.len(), 2);
}

#[tokio::test]
async fn a_workflow_cannot_be_removed() {
    for script in ["git rm -rq .github; git commit -qm gone", "rm -r .github; ln -s elsewhere .github"] {
        let forge = Forge::new();
        let mut run = forge.run_script(&format!("{script}; touch new")).await;
        assert_eq!(run.state().status, Status::Held);
        forge.resume(&mut run).await;
        assert_eq!(forge.published_changes(&run), "A new");
    }
}

#[tokio::test]
async fn what_a_merge_brings_from_an_existing_branch_stays() {
    for merge in
        ["git merge ahead", "git merge --no-ff -m merge ahead", "git merge --no-ff --no-commit ahead"]
    {
        let forge = Forge::new();
        let run = forge.run_script(merge).await;
        assert_eq!(forge.published_changes(&run), format!("M {CI} M large"));
        assert!(forge.checkout.repo.contains(run.checkpoint.footing, forge.checkout.id("ahead")).unwrap());
    }
}

#[tokio::test]
async fn an_edit_on_top_of_a_merge_goes_back_to_the_merged_version() {
    let forge = Forge::new();
    let mut run = forge.run_script(&format!("git merge ahead; echo ours >{CI}")).await;
    assert_eq!(run.state().status, Status::Held);
    forge.resume(&mut run).await;
    assert_eq!(run.checkpoint.footing, forge.checkout.id("ahead"));
}

#[tokio::test]
async fn the_worktree_follows_work_that_the_host_moved() {
    let forge = Forge { moves_onto: Some("ahead"), ..Forge::new() };
    let run = forge
        .run(&format!(
            r#"edit [type=tool, script="touch new"] ask [shape=hexagon]
               look [type=tool, script="cat {CI}; git log -1 --format=%s; git status --short"]
               start -> edit -> ask -> look -> exit"#
        ))
        .await;
    assert_eq!(run.state().main().context.text("tool.output").unwrap(), "theirs\nahead\n?? new");
}

#[tokio::test]
async fn work_that_the_host_moved_stays_with_its_footing_when_the_push_fails() {
    let forge = Forge { moves_onto: Some("ahead"), refuses_pushes: true, ..Forge::new() };
    let run = forge.run_script("touch new").await;
    assert_eq!(run.state().reason.as_deref(), Some("refused"));
    assert_eq!(
        forge.checkout.repo.first_parent(run.checkpoint.work.head).unwrap(),
        Some(run.checkpoint.footing)
    );
    assert_eq!(run.checkpoint.footing, forge.checkout.id("ahead"));
}
