//! A topology and its cards to the one model: each card becomes its node's attributes.

use std::rc::Rc;

use super::card::{Card, Port};
use super::folder::Folder;
use super::portability::RESERVED;
use super::terms::Terms;
use super::wiring::Pair;
use super::{Flow, Rank, Wire};
use crate::dot::{Assignment, Scope, Span, Text};
use crate::pipeline::attribute::{Attributes, Key};
use crate::pipeline::build::build;
use crate::pipeline::files::References;
use crate::pipeline::flatten::{Flat, FlatEdge};
use crate::pipeline::{Agent, Finding, Gate, Kind, Node, NodeIndex, Pipeline};
use crate::text::one_line;

/// What has been worked out about a topology's nodes and edges.
pub struct Plan<'c> {
    pub header: Span,
    pub folder: &'c Folder,
    pub cards: Vec<Option<&'c Card>>,
    pub pairs: Vec<Option<Pair<'c>>>,
    pub ranks: Vec<Rank>,
    pub roots: Vec<NodeIndex>,
    pub ends: Vec<NodeIndex>,
}

#[derive(Clone, Copy, PartialEq)]
enum Duty {
    Agent,
    Command,
    Decision,
    Approval,
    Question,
    Relay,
}

impl Duty {
    fn of(card: &Card, terms: &Terms) -> Self {
        let duty = |term| match term {
            "shell-tool" if card.command().is_some() => Some(Self::Command),
            "decision" => Some(Self::Decision),
            "human-input" => Some(Self::Question),
            "human-in-the-loop" => Some(Self::Approval),
            "parallel" | "parallel.fan-in" => Some(Self::Relay),
            _ => None,
        };
        terms.lineage(&card.r#type.text).find_map(duty).unwrap_or(Self::Agent)
    }

    /// The prompt is only a placeholder: a spec that starts with `@` must not be taken for a file's name.
    fn attributes(self, card: &Card) -> Vec<(Key, &str)> {
        match self {
            Self::Agent => vec![(Key::Shape, "box"), (Key::Prompt, "spec")],
            Self::Decision => vec![(Key::Shape, "diamond"), (Key::Prompt, "spec")],
            Self::Command => {
                vec![(Key::Shape, "parallelogram"), (Key::Command, card.command().unwrap_or_default())]
            }
            Self::Approval => vec![(Key::Shape, "hexagon")],
            Self::Question => vec![(Key::Shape, "hexagon"), (Key::Mode, "freeform")],
            Self::Relay => vec![(Key::Shape, "insulator"), (Key::Duration, "0")],
        }
    }
}

impl Plan<'_> {
    pub fn lower(
        &self,
        flat: Flat<'_>,
        references: &mut References<'_>,
        findings: &mut Vec<Finding>,
    ) -> Pipeline {
        let free_id = |id: &str| {
            let mut ids = std::iter::successors(Some(id.to_owned()), |id| Some(format!("_{id}")));
            ids.find(|id| !flat.positions.contains_key(id.as_str())).unwrap_or_default()
        };
        let (start, exit) = (free_id("start"), free_id("exit"));
        let mut flat: Flat<'_> = flat;
        self.describe(&mut flat);
        self.add_boundary(&mut flat, &start, &exit);
        let mut pipeline = build(&flat, self.header, references, findings);

        let mut edges_seen = vec![0; flat.nodes.len()];
        for (FlatEdge { from, .. }, pair) in flat.edges.iter().zip(&self.pairs) {
            pipeline.nodes[*from].edges[edges_seen[*from]].wire = pair.map(|(output, input)| {
                Box::new(Wire {
                    output: output.name.clone(),
                    input: input.name.clone(),
                    is_required: input.is_required(),
                })
            });
            edges_seen[*from] += 1;
        }
        for (index, node) in pipeline.nodes.iter_mut().take(self.cards.len() + 1).enumerate() {
            // The start has the first stage to itself.
            let rank = self.ranks.get(index).map(|rank| Rank { stage: rank.stage + 1, ..*rank });
            let flow = self.cards.get(index).and_then(|card| Some(self.instantiate((*card)?, node)));
            node.flow = Some(Box::new(Flow { rank: rank.unwrap_or_default(), ..flow.unwrap_or_default() }));
        }
        pipeline
    }

    fn duty(&self, node: NodeIndex) -> Option<Duty> {
        self.cards[node].map(|card| Duty::of(card, &self.folder.terms))
    }

    fn describe(&self, flat: &mut Flat<'_>) {
        let summary = self.folder.manifest.summary.as_deref().unwrap_or_default().trim();
        let goal = stated(Scope::Graph, self.header, [(Key::Goal, summary)]);
        flat.attributes = layered(goal, &flat.attributes);
        for (node, card) in flat.nodes.iter_mut().zip(&self.cards) {
            let Some(card) = card else {
                node.attributes = Attributes::default();
                continue;
            };
            let cap = card.iteration_cap().map(|cap| cap.max(1).to_string()).unwrap_or_default();
            let defaults = [(Key::Model, card.model().unwrap_or_default()), (Key::MaxVisits, &cap)];
            let classes = [node.attributes.words(Key::Class), self.classes(card)].concat().join(",");
            let mut fixed = Duty::of(card, &self.folder.terms).attributes(card);
            fixed.extend([(Key::Label, &*card.name), (Key::Class, &classes), (Key::Fidelity, "truncate")]);
            node.attributes = layered(stated(Scope::Node, node.span, defaults), &node.attributes);
            node.attributes.overlay(&stated(Scope::Node, node.span, fixed));
        }
        for edge in &mut flat.edges {
            // A decision picks an edge by its label.
            let must_be_named = self.duty(edge.from) == Some(Duty::Decision);
            let label = must_be_named.then_some((Key::Label, flat.nodes[edge.to].id));
            edge.attributes = Rc::new(layered(stated(Scope::Edge, edge.span, label), &edge.attributes));
        }
    }

    fn add_boundary<'t>(&self, flat: &mut Flat<'t>, start: &'t str, exit: &'t str) {
        let span = self.header;
        let [start, exit] = [(start, "Mdiamond"), (exit, "Msquare")]
            .map(|(id, shape)| flat.add_node(id, span, stated(Scope::Node, span, [(Key::Shape, shape)])));
        let edge = |from, to, label| FlatEdge {
            from,
            to,
            span,
            attributes: stated(Scope::Edge, span, label).into(),
        };
        flat.edges.extend(self.roots.iter().map(|&root| edge(start, root, None)));
        flat.edges.extend(self.ends.iter().map(|&end| {
            edge(end, exit, (self.duty(end) == Some(Duty::Approval)).then_some((Key::Label, "Approve")))
        }));
    }

    fn classes(&self, card: &Card) -> Vec<String> {
        let terms =
            self.folder.terms.lineage(&card.r#type.text).chain(card.phases.iter().map(|it| &*it.text));
        terms.map(|term| format!("dp-{}", term.replace(|c: char| !c.is_ascii_alphanumeric(), "-"))).collect()
    }

    fn instantiate(&self, card: &Card, node: &mut Node) -> Flow {
        if let Kind::Agent(Agent { prompt, .. }) | Kind::Gate(Gate { prompt, .. }) = &mut node.kind {
            *prompt = Some(card.spec.text.as_str().into());
        }
        let line = |Port { name, r#type, description, .. }: &Port| {
            let about = description.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
            one_line(&format!("`{name}` ({type}){about}"), 500)
        };
        Flow {
            rank: Rank::default(),
            card: card.pin(),
            types: self.folder.terms.lineage(&card.r#type.text).map(Into::into).collect(),
            classes: self.classes(card),
            outputs: card.outputs.iter().map(line).collect(),
            relays: Duty::of(card, &self.folder.terms) == Duty::Relay,
        }
    }
}

/// What the author wrote on top of `defaults`, less what a topology ignores.
fn layered(mut defaults: Attributes, written: &Attributes) -> Attributes {
    defaults.overlay(written);
    defaults.remove(&RESERVED);
    defaults
}

/// Attributes as if they had been written at `span`.
fn stated<'a>(scope: Scope, span: Span, values: impl IntoIterator<Item = (Key, &'a str)>) -> Attributes {
    let text = |text: &'a str| Text { text: text.into(), span };
    let assignment = |(key, value): (Key, _)| Assignment { key: text(key.name()), value: text(value) };
    Attributes::read(
        scope,
        &Vec::from_iter(values.into_iter().map(assignment)),
        false,
        &mut Default::default(),
    )
}
