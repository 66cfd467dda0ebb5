//! What a look reads, in the product's order.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;

use super::faults::Fault;
use super::line::Line;
use super::setting::{PATH, SCHEDULED};
use super::world::{BOT, FEATURE, MAIN, World, user};
use crate::bot::commons::Commons;
use crate::bot::decide::{LIFETIME, Occasion, Reading, Scene, Sighting, Thread, Usage};
use crate::bot::desk::Refs;
use crate::bot::lease::{Place, Terms};
use crate::bot::marker::Marker;
use crate::bot::subject::Subject;
use crate::error::Result;
use crate::git::branch_ref;
use crate::run::{Display, Reason, Run, RunId};

const SECONDS_BETWEEN_SLOTS: i64 = 3600;

pub async fn survey(
    line: &Line,
    subject: Subject,
    hinted: Option<u64>,
) -> Result<(Scene, Refs, Option<Usage>)> {
    let (now, home) = (line.now(), Marker::Home(subject.clone()).on(""));
    let homes = |world: &mut World| {
        let issues = world.threads.iter().filter(|thread| thread.issue.body == home).map(|it| it.number());
        let numbers: Vec<_> = hinted.into_iter().chain(subject.thread()).chain(issues).collect();
        numbers.into_iter().map(|number| (number, world.copy_of(number))).collect::<BTreeMap<_, _>>()
    };
    let threads = line.read(homes).await?.into_values().collect();
    let refs = line.read(|world| world.refs.clone()).await?;
    let runs = stock(&line.world(), &refs, now, |id| Subject::of(id).as_ref() == Some(&subject));
    let slot =
        Timestamp::from_second(now.as_second() / SECONDS_BETWEEN_SLOTS * SECONDS_BETWEEN_SLOTS).unwrap();
    let occasion = (subject == *SCHEDULED).then(|| Occasion {
        run: subject.run_for_slot(slot),
        path: PATH.into(),
        reason: Reason::Slot(slot),
        at: slot,
        actors: Vec::new(),
        head: None,
    });
    let mut scene = Scene {
        me: user(BOT),
        now,
        config: line.world().setting.config.clone(),
        threads,
        branch: if occasion.is_some() { MAIN } else { FEATURE }.into(),
        source_tip: refs.get(&branch_ref(FEATURE)).copied().filter(|_| occasion.is_none()),
        stored: runs.iter().map(|seen| seen.id().clone()).collect(),
        runs,
        distrusted: Vec::new(),
        occasions: occasion.into_iter().collect(),
        subject,
    };
    // The product counts beside these readings, if a command or a clue makes work likely. This is the soonest.
    let is_likely = scene.asks_for_work() || hinted.is_some_and(|thread| scene.has_gate_on(thread));
    let usage = if is_likely { count(line).await.ok() } else { None };
    read_runs_threads(line, &mut scene).await?;
    if !line.has(Fault::RemovesSecretsLast) {
        scene.remove_secrets(&line.secrets());
    }
    Ok((scene, refs, usage))
}

async fn read_runs_threads(line: &Line, scene: &mut Scene) -> Result<()> {
    let mut threads = Vec::new();
    for Reading { number, has_reviews, .. } in scene.readings() {
        threads.push(read_thread(line, number, scene.thread(number), has_reviews).await?);
    }
    for run in scene.take_in(threads).into_iter().filter(|_| !line.has(Fault::ReadsRefsFirst)) {
        scene.runs[run].review_tip = line.tip(&branch_ref(&scene.runs[run].id().review_branch())).await?;
    }
    Ok(())
}

/// The product asks for the parts at once, so they are read in any order.
async fn read_thread(line: &Line, number: u64, known: Option<&Thread>, has_reviews: bool) -> Result<Thread> {
    let mut thread = known.cloned().unwrap_or_else(|| line.world().copy_of(number));
    let mut parts: Vec<fn(&mut Thread, &Thread)> = vec![|read, now| read.pull.clone_from(&now.pull)];
    if known.is_none() {
        parts.push(|read, now| (read.issue, read.comments) = (now.issue.clone(), now.comments.clone()));
    }
    if has_reviews {
        parts.push(|read, now| read.reviews.clone_from(&now.reviews));
    }
    line.world().rng.shuffle(&mut parts);
    for part in parts {
        line.read(|world| part(&mut thread, world.thread(number))).await?;
    }
    if line.has(Fault::TakesReviewsAsCurrent) {
        let head = thread.pull.as_ref().and_then(|pull| pull.head);
        thread.reviews.iter_mut().for_each(|review| review.commit = head);
    }
    Ok(thread)
}

/// Oldest first.
pub fn stock(
    world: &World,
    refs: &Refs,
    now: Timestamp,
    is_wanted: impl Fn(&RunId) -> bool,
) -> Vec<Sighting> {
    let (mut runs, mut known) = (Vec::new(), HashSet::new());
    for (name, tip) in refs {
        let Some(id) = RunId::stored_at(name).filter(|id| is_wanted(id) && known.insert(id.clone())) else {
            continue;
        };
        let (stored, note) = (&world.checkpoints[tip], refs.get(&id.lease_ref()).copied());
        let (mut run, lease) = (stored.run.clone(), note.map(|note| Terms::read(&world.notes[&note])));
        let is_taken = lease.as_ref().is_some_and(|terms| terms.hold_at(now));
        if world.has(Fault::TakesOverTooFarBack) && lease.is_some() && !is_taken {
            run = world.commits.parent(*tip).map_or(run, |before| world.checkpoints[&before].run.clone());
        }
        if let Some(asked) =
            run.summary.checkpoint.asked.as_mut().filter(|_| world.has(Fault::ForgetsWhatCameEarlier))
        {
            (asked.earlier_reviews, asked.last_earlier_comment) = (Vec::new(), 0);
        }
        let offered = run.checkpoint.asked.as_ref().filter(|asked| asked.display == Display::ReviewPull);
        let (changes, source) = (|commit| world.commits.changes(commit), refs[&branch_ref(FEATURE)]);
        let missing =
            offered.map(|it| changes(it.shown) & !changes(run.checkpoint.footing) & !changes(source));
        runs.push(Sighting {
            commission: run.manifest.origin.commission().unwrap().clone(),
            place: Place { name: name.clone(), tip: Some(*tip), lease: note },
            stored_at: stored.made_at,
            is_taken,
            lease,
            has_unpublished_work: false,
            review_tip: refs.get(&branch_ref(&id.review_branch())).copied(),
            is_offer_on_source: missing == Some(0) && !world.has(Fault::SeesAMergeAsAPush),
            run,
        });
    }
    runs.sort_by_key(|seen| seen.run.manifest.started_at);
    runs
}

pub async fn count(line: &Line) -> Result<Usage> {
    let now = line.now();
    let count = |world: &mut World| {
        let is_taken = |run: &&Run| {
            let note = world.refs.get(&run.manifest.run.lease_ref());
            note.is_some_and(|note| Terms::read(&world.notes[note]).hold_at(now))
        };
        let started = world.runs().filter(|run| run.manifest.started_at.duration_until(now) < LIFETIME);
        Usage {
            working: world.runs().filter(is_taken).count() as u32,
            started: started.count() as u32,
            usd: 0.0,
        }
    };
    line.read(count).await
}
