//! What a report must post or edit in review threads, given what is there already.

use std::ops::Range;

use crate::bot::marker::Marker;
use crate::bot::say;
use crate::forge::{NewNote, Note, ReviewThread, User, is_copy};

/// The notes that one report step writes, as findings or as answers.
pub struct Voice<'a> {
    pub me: &'a User,
    pub marker: Marker,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Deed {
    Post,
    Edit(u64),
    Nothing,
}

impl Voice<'_> {
    /// The findings to post, and the notes to edit with their new text. A resolved thread is left alone.
    pub fn reconcile(
        &self,
        threads: &[ReviewThread],
        mut new: Vec<NewNote>,
    ) -> (Vec<NewNote>, Vec<(u64, String)>) {
        let notes = threads.iter().flat_map(|thread| thread.notes.iter().map(move |note| (thread, note)));
        let (mut old, mut edits): (Vec<_>, _) =
            (notes.filter(|(_, note)| self.wrote(note)).collect(), Vec::new());

        // The surest matches come first. A finding's line moves with the code, and its wording with the model.
        for (needs_line, needs_words) in [(true, true), (false, true), (true, false)] {
            new.retain(|finding| {
                let is_it = |(thread, note): &(&ReviewThread, &Note)| {
                    thread.path == finding.path
                        && (!needs_line || thread.line == Some(finding.line) && !thread.is_on_old_code)
                        && if needs_words { says(note, &finding.body) } else { !thread.is_resolved }
                };
                let Some((_, note)) = old.iter().position(is_it).map(|at| old.remove(at)) else {
                    return true;
                };
                edits.extend((!needs_words).then(|| (note.id, finding.body.clone())));
                false
            });
        }
        let withdrawal = |(_, note): (_, &Note)| {
            Some((note.id, self.marker.on(&say::withdrawn(note.body.split_once('\n')?.1)?)))
        };
        edits.extend(old.into_iter().filter(|(thread, _)| !thread.is_resolved).filter_map(withdrawal));
        (new, edits)
    }

    /// An answer that someone has answered in turn stays as they read it.
    pub fn answer(&self, thread: &ReviewThread, body: &str) -> Deed {
        let mut since_anyone_spoke =
            thread.notes.iter().rev().take_while(|note| note.author.is(&self.me.login));
        match since_anyone_spoke.find(|note| self.wrote(note)) {
            _ if thread.notes.iter().any(|note| self.wrote(note) && says(note, body)) => Deed::Nothing,
            Some(note) => Deed::Edit(note.id),
            None => Deed::Post,
        }
    }

    fn wrote(&self, note: &Note) -> bool {
        Marker::of_note(note, self.me).as_ref() == Some(&self.marker)
    }
}

fn says(note: &Note, body: &str) -> bool {
    is_copy(Some(&note.body), body)
}

/// The items that share each of the first `most` keys, in order.
pub fn by_key<T, K: PartialEq>(items: &[T], most: usize, key: impl Fn(&T) -> Option<K>) -> Vec<(K, Vec<&T>)> {
    let mut groups: Vec<(K, Vec<&T>)> = Vec::new();
    for (key, item) in items.iter().filter_map(|item| Some((key(item)?, item))) {
        match groups.iter().position(|(known, _)| *known == key) {
            Some(at) => groups[at].1.push(item),
            None if groups.len() < most => groups.push((key, vec![item])),
            None => {}
        }
    }
    groups
}

/// The lines of the new file that one file's patch shows.
pub fn hunks(patch: &str) -> Vec<Range<u64>> {
    let range = |line: &str| {
        let (start, length) =
            line.strip_prefix("@@ -")?.split_once(" +")?.1.strip_suffix(" @@")?.split_once(',')?;
        let start = start.parse().ok()?;
        Some(start..start + length.parse::<u64>().ok()?)
    };
    patch.lines().filter_map(range).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bot::marker::ReportKey;

    fn user(login: &str) -> User {
        User { login: login.into(), email: String::new(), is_bot: false }
    }

    fn marker() -> Marker {
        Marker::Finding(ReportKey::of("review.dot", "post"))
    }

    /// The thread's id is its line, and its notes' ids count from there. All carry the marker.
    fn thread(line: u64, notes: &[(&str, &str)]) -> ReviewThread {
        let note =
            |(id, (by, text)): (u64, &(&str, &str))| Note { id, author: user(by), body: marker().on(text) };
        let notes = (line..).zip(notes).map(note).collect();
        ReviewThread {
            id: line,
            path: "a".into(),
            line: Some(line),
            is_on_old_code: false,
            is_resolved: false,
            notes,
        }
    }

    fn finding(line: u64, text: &str) -> NewNote {
        NewNote { path: "a".into(), line, body: marker().on(text) }
    }

    #[test]
    fn findings_are_kept_edited_withdrawn_or_posted() {
        let (me, withdrawn) = (user("bot"), say::withdrawn("Fixed since").unwrap());
        let resolved = |line, text| ReviewThread { is_resolved: true, ..thread(line, &[("bot", text)]) };
        let threads = [
            thread(10, &[("bot", "Moved")]),
            thread(20, &[("bot", "Old words")]),
            thread(30, &[("bot", "Fixed since")]),
            thread(40, &[("bot", &withdrawn)]),
            thread(50, &[("eve", "Forged")]),
            resolved(60, "Dismissed"),
            resolved(70, "Settled"),
        ];
        let wanted = [(11, "Moved"), (20, "New words"), (50, "Forged"), (60, "Dismissed"), (70, "Another")];
        let (new, edits) = Voice { me: &me, marker: marker() }
            .reconcile(&threads, wanted.map(|(line, text)| finding(line, text)).into());
        assert_eq!(new, [finding(50, "Forged"), finding(70, "Another")]);
        assert_eq!(edits, [(20, marker().on("New words")), (30, marker().on(&withdrawn))]);
    }

    #[test]
    fn an_answer_is_edited_until_someone_answers_it_and_is_never_repeated() {
        let voice = Voice { me: &user("bot"), marker: marker() };
        let deed = |notes: &[_]| voice.answer(&thread(1, notes), &marker().on("Done"));
        assert_eq!(deed(&[("bob", "Why?")]), Deed::Post);
        assert_eq!(deed(&[("bob", "Why?"), ("bot", "Soon")]), Deed::Edit(2));
        assert_eq!(deed(&[("bob", "Why?"), ("bot", "Soon"), ("bob", "When?")]), Deed::Post);
        assert_eq!(deed(&[("bob", "Why?"), ("bot", "Done"), ("bob", "Thanks")]), Deed::Nothing);
    }
}
