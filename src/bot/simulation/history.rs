//! One history: two servers, people and mishaps, in an order that a seed decides.

use std::cell::{RefCell, RefMut};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Waker};

use fastrand::Rng;

use super::faults::Fault;
use super::line::Line;
use super::look::{look, retire};
use super::setting::{SCHEDULED, Setting};
use super::worker::Worker;
use super::world::{BOT, SOURCE, World};
use crate::bot::subject::Subject;

const DEEDS: u32 = 14;
/// Far more rounds of looks than any history needs to come to rest.
const MOST_ROUNDS: usize = 40;

pub struct History {
    world: Rc<RefCell<World>>,
    servers: [Line; 2],
    tasks: Vec<Task>,
    /// Runs that a look has just claimed, each with its server.
    hired: Rc<RefCell<Vec<(usize, Worker)>>>,
}

/// A look or a worker, stopped before its next effect.
struct Task {
    server: usize,
    is_look: bool,
    rest: Pin<Box<dyn Future<Output = ()>>>,
}

impl History {
    pub fn new(world: World) -> Self {
        let world = Rc::new(RefCell::new(world));
        Self { servers: [(); 2].map(|()| Line::new(&world)), world, tasks: Vec::new(), hired: Rc::default() }
    }

    pub fn play(seed: u64, fault: Option<Fault>, is_told: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut history = Self::new(World::new(Setting::random(&mut rng), fault, rng));
        history.world().story = is_told.then(Vec::new);
        for _ in 0..DEEDS {
            history.world().pass(1);
            history.world().someone_acts();
            let moves = history.world().rng.choice([0, 1, 2, 4, 8, 12, 16]).unwrap();
            (0..moves).for_each(|_| history.make_a_move());
            if history.world().record.broken.is_some() {
                return history;
            }
        }
        history.settle();
        history.world().check_end();
        history
    }

    pub fn world(&self) -> RefMut<'_, World> {
        self.world.borrow_mut()
    }

    fn make_a_move(&mut self) {
        let mut world = self.world();
        let (roll, server, is_rough) = (world.rng.u32(..100), world.rng.usize(..2), world.setting.is_rough);
        let (pick, length) = (world.rng.usize(..1000), world.rng.choice([1, 1, 2, 3, 5, 8, 30]).unwrap());
        let hint = pick.checked_rem(world.hints.len());
        drop(world);
        match (roll, hint) {
            (0..3, _) if is_rough => self.crash(server),
            (3..7, _) if is_rough => {
                let seconds = self.world().rng.choice([40, 400, 400, 400, 4000, 9000, 90_000]).unwrap();
                self.world().tell(format_args!("{seconds} seconds pass"));
                self.world().pass(seconds);
            }
            (7..10, Some(hint)) if is_rough => _ = self.world().hints.remove(hint),
            (10..16, _) => self.world().records_a_merge(),
            (16..22, _) => self.sweep(server, pick),
            // Both servers may get an event, and one may get it twice.
            (22.., Some(hint)) if (roll < 45 || self.tasks.is_empty()) && !self.is_looking(server) => {
                let thread =
                    if roll % 3 == 0 { self.world().hints[hint] } else { self.world().hints.remove(hint) };
                self.look_at(server, thread);
            }
            _ => pick.checked_rem(self.tasks.len()).into_iter().for_each(|task| self.advance(task, length)),
        }
    }

    pub fn count_of_tasks(&self) -> usize {
        self.tasks.len()
    }

    fn is_looking(&self, server: usize) -> bool {
        self.tasks.iter().any(|task| task.server == server && task.is_look)
    }

    fn sweep(&mut self, server: usize, pick: usize) {
        let (line, has_schedule) = (self.servers[server].clone(), self.world().setting.has_schedule);
        match pick % 3 {
            _ if self.is_looking(server) => {}
            0 => self.spawn(server, true, async move { drop(retire(&line).await) }),
            _ if has_schedule => self.look(server, SCHEDULED.clone(), None),
            _ => self.look_at(server, SOURCE),
        }
    }

    pub fn look_at(&mut self, server: usize, thread: u64) {
        let subject = self.world().subject_of(thread);
        self.look(server, subject, Some(thread));
    }

    fn look(&mut self, server: usize, subject: Subject, hinted: Option<u64>) {
        self.world().tell(format_args!("server {server} looks at {subject} {hinted:?}"));
        let (line, hired) = (self.servers[server].clone(), Rc::clone(&self.hired));
        let hire = move |worker| hired.borrow_mut().push((server, worker));
        self.spawn(server, true, async move { drop(look(&line, subject, hinted, &hire).await) });
    }

    fn spawn(&mut self, server: usize, is_look: bool, work: impl Future<Output = ()> + 'static) {
        self.tasks.push(Task { server, is_look, rest: Box::pin(work) });
    }

    /// Lets one task have this many effects in a row.
    pub fn advance(&mut self, task: usize, effects: usize) {
        for _ in 0..effects {
            self.world().pass(1);
            if self.tasks[task].rest.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready() {
                drop(self.tasks.remove(task));
                break;
            }
        }
        for (server, worker) in self.hired.take() {
            let (line, source) = (
                worker.line.clone(),
                worker.run.manifest.origin.commission().and_then(|it| it.source.thread()),
            );
            self.spawn(server, false, async move {
                let _ = worker.work().await;
                // An answer may have come meanwhile.
                line.world().hints.extend(source);
            });
        }
    }

    pub fn crash(&mut self, server: usize) {
        self.world().tell(format_args!("server {server} crashes"));
        self.world().record.reached.crashes += u64::from(self.tasks.iter().any(|task| task.server == server));
        self.tasks.retain(|task| task.server != server);
        self.servers[server] = Line::new(&self.world);
    }

    /// Lets each task in turn have one effect, until none is left.
    pub fn finish_tasks(&mut self) {
        for turn in 0_usize.. {
            let Some(task) = turn.checked_rem(self.tasks.len()) else { return };
            self.advance(task, 1);
        }
    }

    /// Ends all mishaps, lets leases run out, and looks at everything until nothing changes any more.
    pub fn settle(&mut self) {
        self.world().tell(format_args!("all is calm"));
        self.world().setting.is_rough = false;
        while !self.world().unrecorded_merges.is_empty() {
            self.world().records_a_merge();
        }
        self.finish_tasks();
        for _ in 0..MOST_ROUNDS {
            let trace = |world: RefMut<'_, World>| {
                let said =
                    world.threads.iter().flat_map(|thread| &thread.comments).map(|it| it.updated_at).max();
                (said, world.runs().map(|run| run.tip).collect::<Vec<_>>())
            };
            let before = trace(self.world());
            self.world().pass(301);
            let count = self.world().threads.len() as u64;
            for thread in 1..=count {
                if thread == SOURCE
                    || self.world().thread(thread).comments.iter().any(|it| !it.author.is(BOT))
                {
                    self.look_at(0, thread);
                    self.finish_tasks();
                }
            }
            if self.world().setting.has_schedule {
                self.look(0, SCHEDULED.clone(), None);
                self.finish_tasks();
            }
            if trace(self.world()) == before {
                return;
            }
        }
    }
}
