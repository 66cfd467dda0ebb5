//! A server's line to the forge. Each request first gives way to all else that may happen, and may then fail.

use std::cell::{Cell, RefCell, RefMut};
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::LazyLock;
use std::task::Poll;

use jiff::Timestamp;

use super::faults::Fault;
use super::promises::SECRET;
use super::world::{BOT, FEATURE, World};
use crate::bot::commons::Commons;
use crate::bot::desk::Refs;
use crate::bot::dibs::{self, Caller};
use crate::bot::marker::Marker;
use crate::error::{Error, Result};
use crate::exec::Secrets;
use crate::git::{Pushed, Sha, Update, branch_name, branch_ref};

static SECRETS: LazyLock<Secrets> = LazyLock::new(|| Secrets::new([SECRET.to_owned()]));

#[derive(Clone)]
pub struct Line {
    pub world: Rc<RefCell<World>>,
    pub caller: Caller,
    /// When this task last called dibs with success.
    has_dibs_since: Cell<Option<Timestamp>>,
    /// Whether the push that this task is about to make claims a run for work.
    pub is_claiming: Cell<bool>,
}

impl Line {
    pub fn new(world: &Rc<RefCell<World>>) -> Self {
        let (has_dibs_since, is_claiming) = Default::default();
        Self { world: Rc::clone(world), caller: Caller::default(), has_dibs_since, is_claiming }
    }

    pub fn world(&self) -> RefMut<'_, World> {
        self.world.borrow_mut()
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.world().has(fault)
    }

    pub fn secrets(&self) -> Secrets {
        if self.has(Fault::KeepsSecrets) { Secrets::new([]) } else { SECRETS.clone() }
    }

    /// Lets time pass. The task may never be woken again.
    pub async fn pause() {
        let mut has_paused = false;
        poll_fn(|_| if std::mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending })
            .await;
    }

    pub async fn read<T>(&self, request: impl FnOnce(&mut World) -> T) -> Result<T> {
        Self::pause().await;
        self.mishap()?;
        Ok(request(&mut self.world()))
    }

    /// Its reply may be lost.
    pub async fn write<T>(&self, request: impl FnOnce(&mut World) -> T) -> Result<T> {
        let reply = self.read(request).await?;
        self.mishap().map(|()| reply)
    }

    /// The error quotes the request's token, at a place where it may be cut.
    fn mishap(&self) -> Result<()> {
        let mut world = self.world();
        if !world.setting.is_rough || !world.one_in(60) {
            return Ok(());
        }
        world.tell(format_args!("a request fails"));
        Err(Error::new(format!("{} {SECRET}", "x".repeat(world.rng.usize(560..600)))))
    }

    /// Posts a comment, or puts it in place of an earlier one.
    pub async fn say(&self, thread: u64, replacing: Option<u64>, marker: &Marker, text: &str) -> Result<u64> {
        let body = marker.on(&self.secrets().remove_from(text));
        let post = |world: &mut World| {
            world.check_comment(marker, &body, self.has_dibs(world));
            let Some(id) = replacing else { return world.comment(thread, BOT, body) };
            world.tell(format_args!("the bot edits {id}: {marker}"));
            let now = world.now;
            if let Some(comment) = world.thread(thread).comments.iter_mut().find(|it| it.id == id) {
                (comment.body, comment.updated_at) = (body, now);
            }
            id
        };
        self.write(post).await
    }

    pub async fn said(&self, thread: u64, marker: &Marker) -> Result<Option<u64>> {
        let line = marker.on("");
        self.read(|world| {
            world.thread(thread).comments.iter().find(|it| it.body.starts_with(&line)).map(|it| it.id)
        })
        .await
    }

    pub async fn say_once(&self, thread: u64, marker: &Marker, text: &str) -> Result<()> {
        let (find, say) =
            (async || self.said(thread, marker).await, async || self.say(thread, None, marker, text).await);
        self.caller.once(self, marker, find, say).await.map(drop)
    }

    /// The one open issue with this marker.
    pub async fn issue_for(&self, marker: &Marker) -> Result<u64> {
        let body = marker.on("");
        let marked = |world: &mut World| {
            world.threads.iter().find(|it| it.is_open() && it.issue.body == body).map(|it| it.number())
        };
        let open = |world: &mut World| {
            let is_open_already = marked(world).is_some();
            world.check_deed(marker, is_open_already, self.has_dibs(world));
            world.open(BOT, &body, None)
        };
        let (find, open) = (async || self.read(marked).await, async || self.write(open).await);
        match find().await? {
            Some(issue) => Ok(issue),
            // The product has the tasks of one process take turns here. A name of its own does the same for each.
            None => match Caller::default().once(self, marker, find, open).await? {
                dibs::Once::Done(issue) => Ok(issue),
                dibs::Once::Theirs(_) => Err(Error::new("another server is opening it")),
            },
        }
    }

    fn has_dibs(&self, world: &World) -> bool {
        self.has_dibs_since.get().is_some_and(|since| since.duration_until(world.now) < dibs::PERIOD)
    }

    /// The push as the planted fault has it.
    fn bent(world: &World, updates: &[Update]) -> Vec<Update> {
        let mut updates = updates.to_vec();
        updates.retain(|update| !(world.has(Fault::SkipsAdmission) && update.name.ends_with("/admitted")));
        for update in updates.iter_mut().filter(|update| update.from.is_some()) {
            let is_runs = ["/run/", "/lease/"].iter().any(|part| update.name.contains(part));
            let is_forced = if is_runs { Fault::IgnoresTheLease } else { Fault::ForcePushes };
            if world.has(is_forced) && (is_runs || branch_name(&update.name).is_some()) {
                update.from = world.refs.get(&update.name).copied();
            }
        }
        updates
    }
}

impl Commons for Line {
    fn now(&self) -> Timestamp {
        self.world().now
    }

    fn write_note(&self, message: &str, _: &[Sha]) -> Result<Sha> {
        let mut world = self.world();
        let note = world.commits.add(&[], 0);
        world.notes.insert(note, message.into());
        Ok(note)
    }

    async fn read_note(&self, name: &str) -> Result<Option<(Sha, String)>> {
        self.has_dibs_since.set(None);
        let read = |world: &mut World| {
            let note = *world.refs.get(name)?;
            Some((
                note,
                if world.has(Fault::CallsNoDibs) { String::new() } else { world.notes[&note].clone() },
            ))
        };
        self.read(read).await
    }

    async fn tips(&self, names: &[String]) -> Result<Refs> {
        self.read(|world| {
            names.iter().filter_map(|name| Some((name.clone(), *world.refs.get(name)?))).collect()
        })
        .await
    }

    async fn swap(&self, updates: &[Update]) -> Result<Pushed> {
        let began = self.now();
        let push = |world: &mut World| {
            let updates = Self::bent(world, updates);
            let pushed = world.push(&updates);
            if pushed == Pushed::Done {
                self.has_dibs_since.set(Some(began));
                // A hook of the forge's takes the branch back, and the pusher is not told.
                if let Some(update) = updates.iter().find(|update| update.name == branch_ref(FEATURE))
                    && world.setting.is_rough
                    && world.one_in(8)
                {
                    world.move_ref(&update.name, update.from);
                }
                world.check_push(&updates, self.is_claiming.get());
            }
            pushed
        };
        self.write(push).await
    }
}
