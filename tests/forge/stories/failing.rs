//! The forge fails, and nobody has to step in. `cargo bench --bench bot -- faults` does much more of this.

use std::time::Duration;

use super::{FIX, ON_CUE, pipeline, team_with};
use crate::github::{Effect, Fault, Target};
use crate::patience::PATIENCE;
use crate::scenario::{Forge, Team};
use crate::storm::{KINDS, Kind, QUICK, Story, Strike};

const PUSH: &str = "POST /alice/demo.git/git-receive-pack";

#[test]
fn each_kind_of_fault_befalls_some_request_of_a_story() {
    let requests = Story::Review.tell(false, &[], PATIENCE).requests;
    let mut random = fastrand::Rng::with_seed(1);
    let strike = |kind: &Kind| {
        let open: Vec<_> = requests.iter().filter(|request| kind.can_befall(request, false)).collect();
        Some((*kind, random.choice(open)?.clone()))
    };
    let strikes: Vec<Strike> = KINDS[..QUICK].iter().filter_map(strike).collect();

    assert!(Story::Review.tell(false, &strikes, 2 * PATIENCE).struck > strikes.len() / 2);
}

#[test]
fn an_issue_a_pull_request_and_a_push_whose_replies_are_lost_are_made_once() {
    let writes = [("POST /repos/alice/demo/issues", 0), ("POST /repos/alice/demo/pulls", 0), (PUSH, 1)];
    let kind = KINDS.into_iter().find(|kind| kind.name == "Done, but answered 502").unwrap();
    let strikes = writes.map(|(route, earlier)| (kind, (route.to_owned(), earlier)));

    assert_eq!(Story::Chore.tell(false, &strikes, 2 * PATIENCE).struck, 3);
}

#[test]
fn a_proxys_page_is_not_taken_for_a_refused_push() {
    let team = team_with(Forge::GitHub, &pipeline(ON_CUE)).start();
    let pull = team.start_a_run();
    team.wait_until_begun(1);
    let refs = Target::Route("GET /alice/demo.git/info/refs?service=git-receive-pack".into());
    team.github().add_fault(Fault::once(refs, Effect::ProxyPage));

    team.give_the_cue();

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.git(&["show", "feature:new.txt"]), "new");
}

impl Team {
    fn wait_for_log(&self, text: &str) {
        self.wait_until(text, || self.server_log().contains(text));
    }

    fn break_repository(&self, name: &str, effect: Effect) {
        self.github().add_fault(Fault::lasting(Target::Repository(name.into()), effect));
    }
}

#[test]
fn an_outage_that_outlasts_the_lease_loses_no_work() {
    let team = team_with(Forge::GitHub, &pipeline(ON_CUE)).with_config("lease: 2s").polling().start();
    let pull = team.start_a_run();
    team.wait_until_begun(1);
    team.break_repository("alice/demo", Effect::Status(503));

    team.give_the_cue();
    team.wait_for_log("waiting for the forge");
    team.github().recover();

    team.wait_for_comment(pull, "succeeded");
    assert_eq!((team.times_begun(), team.bot_comments(pull).len()), (1, 1));
}

#[test]
fn a_renewal_whose_reply_is_lost_in_an_outage_does_not_cost_the_worker_its_run() {
    let team = team_with(Forge::GitHub, &pipeline(ON_CUE)).with_config("lease: 2s").start();
    let pull = team.start_a_run();
    team.wait_until_begun(1);
    let outage = Duration::from_mins(1);

    team.github().add_fault(Fault { outage, ..Fault::once(Target::Route(PUSH.into()), Effect::LostReply) });
    team.wait_for_log("cannot list the refs");
    team.github().recover();

    team.give_the_cue();
    team.wait_for_comment(pull, "succeeded");
    assert!(team.times_begun() == 1 && !team.server_log().contains("lost to another worker"));
}

#[test]
fn a_server_that_is_stopped_during_a_long_rate_limit_leaves_its_run_to_the_next() {
    let mut team = team_with(Forge::GitHub, FIX).start();
    team.github().limit_once("POST", "/pulls", 403, 1800);
    let pull = team.start_a_run();
    team.wait_for_log("the forge wants no requests for 30m");

    team.sweep_on_restart();
    team.restart_server();

    team.wait_for_comment(pull, "is waiting for a review");
    assert_eq!(team.prompts().len(), 1);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_run_follows_its_repository_to_a_new_name() {
    let team = team_with(Forge::GitHub, &pipeline(ON_CUE)).as_app().start();
    let pull = team.start_a_run();
    team.wait_until_begun(1);

    team.github().rename("greeter");
    team.github().expire_tokens();
    team.give_the_cue();

    team.wait_for_comment(pull, "succeeded");
    assert_eq!((team.times_begun(), team.git(&["show", "feature:new.txt"]).as_str()), (1, "new"));
}

#[test]
#[ignore = "needs gitea"]
fn a_run_follows_its_repository_to_a_new_name_on_gitea() {
    let team = team_with(Forge::Gitea, &pipeline(ON_CUE)).start();
    let pull = team.start_a_run();
    team.wait_until_begun(1);

    team.alice().renames_repository("greeter");
    team.give_the_cue();

    team.wait_for_comment(pull, "succeeded");
    assert_eq!(team.times_begun(), 1);
}

#[test]
fn a_deleted_repository_stops_its_steps_and_is_swept_less_often_than_the_others() {
    let team =
        team_with(Forge::GitHub, &pipeline(ON_CUE)).with_config("lease: 2s").as_app().polling().start();
    team.start_a_run();
    team.wait_until_begun(1);
    let others =
        || team.github().requests().iter().filter(|it| it.path.ends_with("/acme/tools/issues")).count();

    team.break_repository("alice/demo", Effect::Status(404));

    let earlier = others();
    team.wait_until("the others are swept", || others() > earlier + 7);
    assert!(team.server_log().matches("ERROR look{at=alice/demo}").count() <= 5);
    team.wait_until("the worker stops", || team.metrics().contains("\nattractor_runs_working 0\n"));
}

#[test]
fn repositories_that_never_answer_stall_no_other() {
    let mut team = team_with(Forge::GitHub, FIX).with_more_repositories(12).as_app().start();
    team.stop_server();
    let pull = team.alice_opens_a_pull_request();
    team.github().more_repositories().iter().for_each(|name| team.break_repository(name, Effect::Silence));
    team.restart_server();
    team.wait_until("they are asked", || team.github().faults_met() >= 8);

    team.wait_for_a_look(pull);

    assert!(!team.server_log().contains("no reply in"), "it came only after a timeout");
    team.kill_server();
}

#[test]
fn a_command_is_found_after_pages_of_talk_and_its_receipt_too() {
    let team = team_with(Forge::GitHub, FIX).start();
    let (alice, issue) = (team.alice(), team.alice().opens_issue("Talk"));
    for _ in 0..2 {
        (0..110).for_each(|_| _ = alice.comments(issue, "Indeed."));
        team.wait_for_a_look(issue);
    }
    assert_eq!(team.bot_comments(issue).len(), 2);
}
