//! Every kind of fault at every request of two whole stories, with the promises checked after each telling.
//!
//! `SEED` chooses which faults share a telling, and `KIND` keeps the kinds whose names contain it.
//! It mostly sleeps, so many tellings go on side by side.

use std::sync::Mutex;
use std::time::Duration;
use std::{env, panic, thread};

use crate::Scale;
use crate::storm::{KINDS, Kind, QUICK, Story, Strike};
use crate::table::{self, count};

const STORIES: [(Story, bool); 2] = [(Story::Review, true), (Story::Chore, false)];
/// For a quick kind and for a slow one.
const STRIKES_A_TELLING: [usize; 2] = [48, 12];
const SIDE_BY_SIDE: u32 = 24;
/// Setting up is what takes the processor.
const BETWEEN_STARTS: Duration = Duration::from_secs(3);
/// For each strike. Git waits two minutes for a push to be answered.
const PATIENCE: Duration = Duration::from_mins(3);

struct Telling {
    kind: Kind,
    story: (Story, bool),
    strikes: Vec<Strike>,
}

pub fn measure(scale: &Scale) {
    let seed = env::var("SEED").map_or(1, |seed| seed.parse().expect("a number"));
    let wanted = env::var("KIND").unwrap_or_default();
    let kinds = &KINDS[..scale.kinds_of_fault];
    let mut tellings = deal(kinds, scale.tellings_of_each, &mut fastrand::Rng::with_seed(seed));
    tellings.retain(|telling| telling.kind.name.contains(&wanted));
    // The slowest kinds come last, and should begin first.
    let (left, outcomes) = (Mutex::new(tellings.iter().rev()), Mutex::new(Vec::new()));
    let next = || left.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in tellings.iter().zip(0..SIDE_BY_SIDE) {
            thread::sleep(BETWEEN_STARTS);
            scope.spawn(|| {
                while let Some(telling) = next() {
                    let struck = tell(telling);
                    outcomes.lock().unwrap().push((telling.kind.name, struck));
                }
            });
        }
    });
    let outcomes = outcomes.into_inner().unwrap();
    let row = |kind: &Kind| {
        let own = || outcomes.iter().filter(|(name, _)| *name == kind.name).map(|(_, struck)| *struck);
        let broken = own().filter(Option::is_none).count();
        [kind.name.to_owned(), count(own().count()), count(own().flatten().sum()), count(broken)]
    };
    let header = ["Fault", "Tellings", "Faults in those that held", "Broken"];
    let rows: Vec<_> = kinds.iter().filter(|kind| kind.name.contains(&wanted)).map(row).collect();
    table::print(&format!("Seed {seed}."), header, &rows);
    assert!(outcomes.iter().all(|(_, struck)| struck.is_some()), "a promise was broken");
}

fn deal(kinds: &[Kind], most: usize, random: &mut fastrand::Rng) -> Vec<Telling> {
    let requests = STORIES.map(|(story, is_app)| story.tell(is_app, &[], PATIENCE).requests);
    println!("\nWith no faults, the stories make {} and {} requests.", requests[0].len(), requests[1].len());
    let mut tellings = Vec::new();
    for (place, &kind) in kinds.iter().enumerate() {
        for (story, requests) in STORIES.into_iter().zip(&requests) {
            let open = requests.iter().filter(|request| kind.can_befall(request, story.1));
            let mut strikes: Vec<_> = open.map(|request| (kind, request.clone())).collect();
            random.shuffle(&mut strikes);
            let hands = strikes.chunks(STRIKES_A_TELLING[usize::from(place >= QUICK)]).take(most);
            tellings.extend(hands.map(|hand| Telling { kind, story, strikes: hand.to_vec() }));
        }
    }
    tellings
}

/// How many strikes found their request, unless a promise was broken.
fn tell(Telling { kind, story: (story, is_app), strikes }: &Telling) -> Option<usize> {
    let told = panic::catch_unwind(|| story.tell(*is_app, strikes, PATIENCE * strikes.len() as u32));
    if told.is_err() {
        let requests: Vec<_> = strikes.iter().map(|(_, request)| request).collect();
        eprintln!("That was {story:?}, with \"{}\" at {requests:?}\n", kind.name);
    }
    let struck = told.ok().map(|told| told.struck);
    eprintln!("{story:?}, {}: {struck:?} of {} struck", kind.name, strikes.len());
    struck
}
