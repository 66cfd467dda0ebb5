//! Sealed runs in real repositories. Only a forge's runs are sealed, so the command line cannot make these.

use std::cell::Cell;
use std::process::Command;

use jiff::Timestamp;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::agent::Agents;
use crate::engine::{Answer, Inputs, Selection, Status};
use crate::error::Result;
use crate::exec::Secrets;
use crate::git::{Authorship, Identity, Repo, Sha};
use crate::lint::{self, Valid};
use crate::pipeline::Node;
use crate::pipeline::Sources;
use crate::run::Writeup;
use crate::run::{
    Event, Host, Manifest, Origin, Question, Reply, Run, Seal, Settings, StateKey, Summary, drive,
};

const BRANCH: &str = "refs/heads/attractor/run/job";
const PIPELINE: &str = r#"digraph {
    start [shape=Mdiamond] exit [shape=Msquare]  work [prompt="Do $goal for $who"]  ask [shape=hexagon]
    look [type=tool, script="echo planted-$ATTRACTOR_NODE_ID >&2; echo planted-$((1 + 1))"]
    start -> work -> look -> ask  ask -> work [label=Revise]  ask -> exit [label=Approve]
}"#;
/// Succeeds on its first visit and fails on its second, with words in every field that takes any.
const AGENT: &str = r#"
    test $ATTRACTOR_VISIT = 1 && outcome=success || outcome=planted-outcome
    echo round $ATTRACTOR_VISIT >>work; echo planted-reply
    echo '{"outcome": "'$outcome'", "notes": "planted-notes", "preferred_label": "planted-label",
           "suggested_next_ids": ["planted-id"], "context_updates": {"planted-name": "planted-value"}}' \
        >$ATTRACTOR_STAGE_DIR/status.json"#;
const PLANTED: &str = "2 feedback goal id input label look name notes outcome reply value";

struct Reviewer(Cell<Option<Answer>>);

impl Host for Reviewer {
    fn observe(&self, _: &Run, _: Event<'_>) {}

    async fn ask(&self, _: &mut Run, _: &Question<'_>) -> Result<Reply> {
        Ok(self.0.take().map_or(Reply::Later, Reply::Answer))
    }

    async fn publish(&self, _: &mut Run, _: Sha) -> Result<()> {
        Ok(())
    }

    async fn report(&self, _: &Run, _: &Node, _: &Writeup) -> Result<String> {
        unreachable!("these pipelines have no report step")
    }

    fn authorship(&self) -> Authorship {
        Authorship::of(Identity::bot())
    }
}

fn key() -> StateKey {
    StateKey::new("the right key, of some length").unwrap()
}

struct Place(TempDir);

impl Place {
    /// A repository `origin`, with a sealed run that was sent back at its gate and then failed.
    async fn with_run(encrypts: bool) -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        place.sh("git init origin; git -C origin commit --allow-empty -m First");
        let repo = place.repo("origin");
        let manifest = Manifest {
            run: "job".to_owned().try_into().unwrap(),
            pipeline: "job".into(),
            pipeline_commit: None,
            base: repo.head().unwrap(),
            goal: "planted-goal".into(),
            inputs: Inputs::from([("who".into(), "planted-input".into())]),
            simulated: false,
            started_at: Timestamp::now(),
            origin: Origin::Terminal { auto_approve: false, apply_to: None, setup: None },
        };
        let valid = Valid::new(lint::check("job.dot", PIPELINE.as_bytes(), &Sources::default())).unwrap();
        let mut run = Run::create_sealed(&repo, manifest, valid, Seal { key: key(), encrypts }).unwrap();
        place.drive(&repo, &mut run, "revise").await;
        assert_eq!(run.state().status, Status::Failed);
        place
    }

    async fn drive(&self, repo: &Repo, run: &mut Run, choice: &str) {
        let selection = Selection::Named(choice.into());
        let answer = Answer { selection, text: "planted-feedback".into(), by: "bob".into() };
        let settings = Settings {
            agents: Agents::of_bot(Some(AGENT.into())),
            handlers: Default::default(),
            work_folder: self.0.path().join("work"),
            secrets: Secrets::default(),
            sandbox: None,
            listener: None,
            stop: CancellationToken::new(),
        };
        run.adopt(repo).unwrap();
        drive(repo, run, &Reviewer(Cell::new(Some(answer))), &settings).await.unwrap();
    }

    fn repo(&self, name: &str) -> Repo {
        Repo::discover(&self.0.path().join(name)).unwrap()
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let mut bash = Command::new("bash");
        bash.args(["-ec", script])
            .current_dir(&self.0)
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap());
        bash.envs(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "EMAIL"].map(|name| (name, "tester")));
        let output = bash.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// The words after `planted-` in any object, reachable or not.
    fn planted_words(&self) -> String {
        self.sh(r"git -C origin cat-file --batch-all-objects --batch | grep -aoP 'planted-\K\w+' | sort -u | xargs")
    }
}

fn tip(repo: &Repo) -> Sha {
    repo.tip(BRANCH).unwrap().unwrap()
}

#[tokio::test]
async fn no_object_of_an_encrypted_run_holds_a_word_that_was_said() {
    assert_eq!(Place::with_run(false).await.planted_words(), PLANTED);
    assert_eq!(Place::with_run(true).await.planted_words(), "");
}

#[tokio::test]
async fn a_fresh_clone_and_the_key_are_enough_to_rewind_and_go_on() {
    let place = Place::with_run(true).await;
    place.sh("git clone --no-local --mirror origin clone; mv origin old; mv clone origin");
    let repo = place.repo("origin");
    let open = || Run::open(&repo, Summary::read_sealed(&repo, tip(&repo), &key()).unwrap()).unwrap();
    let mut run = open();
    assert!(run.state().reason.as_ref().unwrap().contains("planted-outcome"));
    assert!(run.transcript(&repo, run.steps[4].1).unwrap().prompt.contains("planted-feedback"));
    run.rewind(&repo, "ask").unwrap();
    place.drive(&repo, &mut open(), "approve").await;
    let run = open();
    assert_eq!(run.path().collect::<Vec<_>>(), ["start", "work", "look", "ask", "exit"]);
    assert_eq!(run.state().main().context.text("planted-name").unwrap(), "planted-value");
    assert_eq!(place.sh(&format!("cd origin; git fsck --strict >&2; git show {BRANCH}:work")), "round 1");
    assert_eq!(place.planted_words(), "");
}

#[tokio::test]
async fn without_the_key_a_sealed_run_can_be_read_but_not_added_to() {
    for encrypts in [false, true] {
        let place = Place::with_run(encrypts).await;
        let repo = place.repo("origin");
        let mut run = Run::open(&repo, Summary::read(&repo, tip(&repo)).unwrap()).unwrap();
        assert_eq!((run.is_outline(), run.state().status, run.path().count()), (encrypts, Status::Failed, 5));
        assert!(run.rewind(&repo, "ask").unwrap_err().to_string().contains("without its state key"));
        assert_eq!(tip(&repo), run.tip);
    }
}

#[tokio::test]
async fn another_key_or_any_change_to_the_branch_is_refused() {
    let place = Place::with_run(false).await;
    let repo = place.repo("origin");
    let refusal = |tip, key| Summary::read_sealed(&repo, tip, &key).err().unwrap().to_string();
    let other = StateKey::new("another key, of some length").unwrap();
    assert!(refusal(tip(&repo), other).contains("another state key, or someone changed the run's branch"));
    let remade = |message: &str, tree: &str, parent: &str| {
        let script = format!(
            "cd origin; git log -1 --format=format:%B {BRANCH} | sed '{message}' |
             git commit-tree {BRANCH}{tree}^{{tree}} -p {BRANCH}{parent}"
        );
        Sha::try_from(place.sh(&script)).unwrap()
    };
    assert!(Summary::read_sealed(&repo, remade("", "", "~"), &key()).is_ok());
    for changed in [remade("s/fail/success/", "", "~"), remade("", "~", "~"), remade("", "", "~2")] {
        assert!(refusal(changed, key()).contains("has a seal that does not hold"));
    }
    assert!(refusal(remade("/Attractor-Seal/d", "", "~"), key()).contains("has no seal"));
}
