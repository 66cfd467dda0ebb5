//! The `/attractor` command in a comment.

use pulldown_cmark::{Event, Parser, Tag};

use crate::engine::Inputs;
use crate::error::{Error, Result};
use crate::pipeline::{discovery, variables};
use crate::text::{clip, quoted};

const PREFIX: &str = "/attractor";
const VERBS: [&str; 13] = [
    "run", "approve", "revise", "reject", "choose", "cancel", "resume", "rewind", "commit", "status", "list",
    "validate", "help",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// With the words after `run`, which mean little until the pipelines are known.
    Run(String),
    /// Something for an existing run: the one that `run=` names, or the only one that it fits.
    For {
        run: Option<String>,
        order: Order,
    },
    Status,
    List,
    Validate,
    Help,
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    /// `approve`, `revise` or `reject`, and the text after it.
    Answer {
        word: String,
        text: String,
    },
    /// The choice and the text after it. Only the gate's labels tell where the choice ends.
    Choose(String),
    Resume,
    Cancel,
    /// To before this node.
    Rewind(String),
    Commit,
}

impl Order {
    pub fn is_answer(&self) -> bool {
        matches!(self, Self::Answer { .. } | Self::Choose(_))
    }
}

/// The command that a word is probably a slip for.
pub fn nearest_verb(typed: &str) -> Option<&'static str> {
    let distances = VERBS.into_iter().map(|verb| (strsim::osa_distance(verb, &clip(typed, 20)), verb));
    distances.min().filter(|(distance, _)| *distance <= 2).map(|(_, verb)| verb)
}

impl Command {
    /// The first command that starts a line of the comment's own text: not code, a quote or HTML.
    pub fn find(comment: &str) -> Option<Self> {
        let comment = comment.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let rest = own_line_starts(&comment).find_map(|start| {
            let (prefix, rest) = comment[start..].trim_start().split_at_checked(PREFIX.len())?;
            let rest = rest.strip_prefix(':').unwrap_or(rest);
            (prefix.eq_ignore_ascii_case(PREFIX) && rest.chars().next().is_none_or(char::is_whitespace))
                .then_some(rest)
        })?;
        if rest.lines().next().is_none_or(|line| line.trim().is_empty()) {
            return Some(Self::Help);
        }
        let (verb, rest) = word(rest);
        let verb = verb.trim_end_matches(['.', ',', ':', '!']).to_lowercase();
        let (run, text) = match word(rest) {
            (first, after) if first.to_lowercase().starts_with("run=") => {
                (Some(first[4..].trim_matches('`').to_lowercase()), after)
            }
            _ => (None, rest),
        };
        let order = match verb.as_str() {
            "run" => return Some(Self::Run(rest.to_owned())),
            "status" => return Some(Self::Status),
            "list" => return Some(Self::List),
            "validate" => return Some(Self::Validate),
            "help" => return Some(Self::Help),
            "approve" | "revise" | "reject" => Order::Answer { word: verb, text: text.to_owned() },
            "choose" => Order::Choose(text.to_owned()),
            "resume" => Order::Resume,
            "cancel" => Order::Cancel,
            "rewind" => Order::Rewind(word(text).0.trim_matches('`').to_owned()),
            "commit" => Order::Commit,
            _ => return Some(Self::Unknown(verb)),
        };
        Some(Self::For { run, order })
    }
}

/// Where each line of plain text in a top-level paragraph begins.
fn own_line_starts(markdown: &str) -> impl Iterator<Item = usize> {
    let (mut depth, mut is_line_start) = (0, false);
    Parser::new(markdown).into_offset_iter().filter_map(move |(event, range)| {
        let begins_own_line = is_line_start && depth == 1 && matches!(event, Event::Text(_));
        is_line_start = matches!(event, Event::Start(Tag::Paragraph) | Event::SoftBreak | Event::HardBreak);
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        begins_own_line.then_some(range.start)
    })
}

/// The first word, in which double quotes may hold spaces, and the rest.
pub fn word(text: &str) -> (String, &str) {
    const QUOTES: [char; 3] = ['"', '“', '”'];
    let (text, mut is_quoted) = (text.trim(), false);
    let end = text.find(|c: char| {
        is_quoted ^= QUOTES.contains(&c);
        c == '\n' || c.is_whitespace() && !is_quoted
    });
    let (first, rest) = text.split_at(end.unwrap_or(text.len()));
    (first.replace(QUOTES, ""), rest.trim_start())
}

/// What `/attractor run [--from-pr] [pipeline] [name=value ...] [goal]` asks for.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// Take the pipeline from the pull request, not the default branch.
    pub is_from_pull: bool,
    /// The head that the commenter means, or the start of its id.
    pub sha: Option<String>,
    pub inputs: Inputs,
    /// A first word that may be a pipeline's name, or may begin the goal.
    first: Option<String>,
    /// The goal if that word is a name, and if it is not.
    goals: [String; 2],
}

impl Request {
    pub fn parse(words: &str) -> Result<Self> {
        let mut request = Self::default();
        let rest = request.take_options(words)?;
        let (first, after) = word(rest);
        request.first = Some(first.trim_matches('`').to_owned()).filter(|first| !first.is_empty());
        let after_options = request.take_options(after)?;
        // Options after the first word show that it was meant as a name.
        let unnamed = if after_options.len() == after.len() { rest } else { "" };
        request.goals = [after_options, unnamed].map(|goal| goal.trim().to_owned());
        Ok(request)
    }

    fn take_options<'w>(&mut self, mut words: &'w str) -> Result<&'w str> {
        loop {
            let (next, after) = word(words);
            // Phones and word processors turn two hyphens into a dash.
            let option = ["--", "—", "–"].iter().find_map(|dashes| next.strip_prefix(dashes));
            match (option, variables::assignment(&next)) {
                (Some(name), _) if name.eq_ignore_ascii_case("from-pr") => self.is_from_pull = true,
                (Some(name), _) if !name.is_empty() => {
                    return Err(Error::new(format!("`run` has no option {}", quoted(&next)))
                        .hint("write `/attractor run [--from-pr] [pipeline] [name=value ...] [goal]`"));
                }
                (_, Some((name, value))) if name.eq_ignore_ascii_case("sha") => {
                    self.sha = Some(value.trim_matches('`').to_lowercase());
                }
                (_, Some((name, value))) => drop(self.inputs.insert(name, value)),
                _ => return Ok(words),
            }
            words = after;
        }
    }

    /// The first word, if it is the name of one of these pipelines.
    pub fn name_among(&self, pipelines: &[String]) -> Option<&str> {
        self.first.as_deref().filter(|first| !discovery::called(first, pipelines).is_empty())
    }

    pub fn has_words(&self) -> bool {
        self.first.is_some()
    }

    /// The pipeline's path, and the goal. With one pipeline, a first word that is not its name begins the goal.
    pub fn resolve<'p>(&self, pipelines: &'p [String]) -> Result<(&'p str, Option<&str>)> {
        let [if_named, if_unnamed] = &self.goals;
        let is_name = |first: &&str| {
            // One word that is nearly the name is a slip, and no goal.
            let is_slip = |path: &String| strsim::osa_distance(&clip(first, 100), discovery::name(path)) <= 2;
            if_named.is_empty() && pipelines.iter().any(is_slip)
                || pipelines.len() > 1
                || if_unnamed.is_empty()
                || !discovery::called(first, pipelines).is_empty()
        };
        let name = self.first.as_deref().filter(is_name);
        let goal = if name.is_some() { if_named } else { if_unnamed };
        Ok((discovery::select(name, pipelines)?, Some(goal.as_str()).filter(|goal| !goal.is_empty())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_as_people_type_it() {
        for comment in [
            "/attractor run fix",
            "\u{feff}  /Attractor \u{a0}RUN  fix \r\n",
            "Thanks!\r\n/attractor: run fix",
        ] {
            assert_eq!(Command::find(comment), Some(Command::Run("fix".into())), "{comment:?}");
        }
        let order = Order::Answer { word: "revise".into(), text: "Use tabs.\n\nEverywhere.".into() };
        assert_eq!(
            Command::find("/attractor revise run=pr1-2 Use tabs.\r\n\r\nEverywhere."),
            Some(Command::For { run: Some("pr1-2".into()), order })
        );
        assert_eq!(Command::find("/attractor\nrun along"), Some(Command::Help));
        assert_eq!(Command::find("/attractor rnu"), Some(Command::Unknown("rnu".into())));
    }

    #[test]
    fn talk_about_a_command_is_not_one() {
        for comment in [
            "Try /attractor run",
            "`/attractor run`",
            "`some\n/attractor run`",
            "```\n/attractor run\n```",
            "    /attractor run",
            "> /attractor run",
            "> They wrote\n/attractor run",
            "- /attractor run",
            "<!--\n/attractor run\n-->",
            "Hidden <!--\n/attractor run\n-->",
            "/attractors run",
        ] {
            assert_eq!(Command::find(comment), None, "{comment:?}");
        }
    }

    #[test]
    fn a_run_takes_a_name_then_inputs_then_the_goal() {
        let pipelines = [".attractor/fix.dot".to_owned(), ".attractor/docs.dot".to_owned()];
        let request = Request::parse("Docs ticket=T-1 area=“user guide” Say \"why\", a=b").unwrap();
        let inputs = Inputs::from([("ticket".into(), "T-1".into()), ("area".into(), "user guide".into())]);
        assert_eq!(request.inputs, inputs);
        assert_eq!(request.resolve(&pipelines).unwrap(), (&*pipelines[1], Some("Say \"why\", a=b")));

        let request = Request::parse("tidy up").unwrap();
        assert_eq!(request.resolve(&pipelines[..1]).unwrap().1, Some("tidy up"));
        assert_eq!(request.resolve(&pipelines).unwrap_err().to_string(), "there is no pipeline `tidy`");
    }

    #[test]
    fn options_stand_before_or_after_the_name() {
        let pipelines = [".attractor/fix.dot".to_owned()];
        for words in ["--from-pr SHA=AB12 fix", "fix —From-PR sha=`ab12`", "sha=ab12 --from-pr"] {
            let request = Request::parse(words).unwrap();
            assert_eq!((request.is_from_pull, request.sha.as_deref()), (true, Some("ab12")), "{words}");
            assert_eq!(request.resolve(&pipelines).unwrap(), (&*pipelines[0], None), "{words}");
        }
        for slip in ["fxi", "mend --from-pr"] {
            assert!(Request::parse(slip).unwrap().resolve(&pipelines).is_err(), "{slip}");
        }
    }

    #[test]
    fn in_any_comment_only_a_paragraph_of_its_own_commands() {
        const INERT: [&str; 8] = [
            "> /attractor cancel",
            "```\n/attractor cancel\n```",
            "<!--\n/attractor cancel\n-->",
            "`/attractor cancel`",
            "# /attractor cancel",
            "Try /attractor cancel",
            "/attractors cancel",
            "é *🦀* [a](b) \\",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut blocks =
                Vec::from_iter((0..random.usize(..6)).map(|_| INERT[random.usize(..INERT.len())]));
            let line_end = ["\n", "\r\n"][random.usize(..2)];
            let found = |blocks: &[&str]| Command::find(&blocks.join("\n\n").replace('\n', line_end));
            assert_eq!(found(&blocks), None, "{blocks:?}");
            blocks.insert(random.usize(..=blocks.len()), " /ATTRACTOR  Status");
            assert_eq!(found(&blocks), Some(Command::Status), "{blocks:?}");
        }
    }
}
