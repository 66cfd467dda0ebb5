//! The order in which a topology's nodes take turns. It takes time linear in the graph's size.

use std::collections::HashSet;

use super::Resolved;
use super::wiring::Pair;
use crate::pipeline::{Finding, NodeIndex, Rank, Rule};

impl Resolved<'_, '_> {
    /// Each node's rank. An edge leads to a later one, unless it closes a loop.
    pub fn ranks(&self, pairs: &[Option<Pair<'_>>]) -> Vec<Rank> {
        let size = self.cards.len();
        // Backwards, so that among equals the order of the file decides.
        let targets = |node| self.outgoing(node).rev().map(|edge| edge.to);
        let sources = |node| self.incoming(node).map(|edge| edge.from);
        let (mut ranks, mut is_grouped, mut is_placed) =
            (vec![Rank::default(); size], vec![false; size], vec![false; size]);
        // Kosaraju's algorithm: each walk against the edges yields one loop, or one node that is in none.
        for (stage, node) in
            walk((0..size).rev(), targets, &mut vec![false; size]).into_iter().rev().enumerate()
        {
            let members: HashSet<_> = walk([node], sources, &mut is_grouped).into_iter().collect();
            let head = members.iter().copied().min_by_key(|&member| self.as_head(member, &members, pairs));
            let within = |node| targets(node).filter(|target| members.contains(target));
            for (place, member) in walk(head, within, &mut is_placed).into_iter().rev().enumerate() {
                ranks[member] = Rank { stage, place };
            }
        }
        ranks
    }

    /// A loop is best begun at a node that needs nothing from it, and then at one that is fed from outside.
    fn as_head(
        &self,
        node: NodeIndex,
        members: &HashSet<NodeIndex>,
        pairs: &[Option<Pair<'_>>],
    ) -> impl Ord + use<> {
        let (inside, outside): (Vec<usize>, Vec<usize>) =
            self.edges_into[node].iter().partition(|&&edge| members.contains(&self.flat.edges[edge].from));
        let input = |edge: &usize| pairs[*edge].map(|(_, input)| input);
        let fed: HashSet<_> = outside.iter().filter_map(input).map(|port| &port.name).collect();
        let needs_loop =
            inside.iter().filter_map(input).any(|port| port.is_required() && !fed.contains(&port.name));
        (needs_loop, outside.is_empty(), node)
    }

    /// The nodes that no earlier node leads to, in their order.
    pub fn roots(&self, ranks: &[Rank]) -> Vec<NodeIndex> {
        let is_root = |&node: &NodeIndex| self.incoming(node).all(|edge| ranks[edge.from] >= ranks[node]);
        (0..ranks.len()).filter(is_root).collect()
    }

    /// The last node of each stage that leads to no other.
    pub fn ends(&self, ranks: &[Rank]) -> Vec<NodeIndex> {
        let stages = self.flat.edges.iter().map(|edge| (ranks[edge.from].stage, ranks[edge.to].stage));
        let mut passed: HashSet<_> = stages.filter(|(from, to)| from != to).map(|(from, _)| from).collect();
        let mut nodes = Vec::from_iter(0..ranks.len());
        nodes.sort_by_key(|&node| std::cmp::Reverse(ranks[node]));
        nodes.retain(|&node| passed.insert(ranks[node].stage));
        nodes
    }

    pub fn check_shape(&self, findings: &mut Vec<Finding>) {
        let size = self.cards.len();
        let mut is_reached = vec![false; size];
        let entries = (0..size).filter(|&node| self.edges_into[node].is_empty());
        if walk(entries, |node| self.outgoing(node).map(|edge| edge.to), &mut is_reached).is_empty() {
            let finding =
                Rule::NO_ENTRY.at(self.header, "an edge leads to every node, so a run begins inside a loop");
            findings.push(finding.fix("add a node that feeds the one that should begin"));
        } else {
            findings.extend((0..size).filter(|&node| !is_reached[node]).map(|node| {
                let message = format!("{} is reached only from a loop that nothing feeds", self.name(node));
                Rule::UNREACHABLE_NODE
                    .at(self.flat.nodes[node].span, message)
                    .fix("add an edge into the loop; without one, it begins by itself")
            }));
        }
        if self.edges_out_of.iter().all(|edges| !edges.is_empty()) {
            let finding =
                Rule::NO_EXIT.at(self.header, "an edge leaves every node, so none has the last word");
            findings.push(finding.fix("add a node that takes the result"));
        }
    }
}

/// Goes depth first through what is not yet `seen`, and lists each node after all that it led to.
pub fn walk<I: Iterator<Item = NodeIndex>>(
    seeds: impl IntoIterator<Item = NodeIndex>,
    next: impl Fn(NodeIndex) -> I,
    seen: &mut [bool],
) -> Vec<NodeIndex> {
    let (mut seeds, mut path, mut finished) = (seeds.into_iter(), Vec::<(NodeIndex, I)>::new(), Vec::new());
    loop {
        match path.last_mut().map_or_else(|| seeds.next(), |(_, onward)| onward.next()) {
            Some(node) if std::mem::replace(&mut seen[node], true) => {}
            Some(node) => path.push((node, next(node))),
            None => match path.pop() {
                Some((node, _)) => finished.push(node),
                None => return finished,
            },
        }
    }
}
