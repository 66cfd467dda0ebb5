//! Rules about where a run can go.

use crate::engine::paths::{distances, distances_to};
use crate::engine::{Choices, route};
use crate::pipeline::{Edge, Finding, Kind, Meaning, Node, NodeIndex, Pipeline, Rule};
use crate::text::quoted;

pub fn ambiguous_fork(pipeline: &Pipeline) -> Vec<Finding> {
    let check = |node: &Node| {
        let can_name_a_label = match &node.kind {
            Kind::Gate(_) | Kind::FanOut(_) | Kind::Exit => return None,
            Kind::Command(command) => command.contains("status.json"),
            Kind::Agent(_) | Kind::Diamond | Kind::Custom(_) => true,
            _ => false,
        };
        let tied = route::heaviest_plain_edges(pipeline, node);
        if can_name_a_label && tied.iter().all(|edge| edge.label.is_some()) {
            return None;
        }
        let taken = route::best(pipeline, tied.iter().copied())?;
        let passed_over = tied.iter().find(|edge| edge.to != taken.to)?;
        let [from, to, other] =
            [node, pipeline.target(taken), pipeline.target(passed_over)].map(|node| quoted(&node.id));
        let message = format!("{from} goes to {to} and not to {other} only because of how they are spelt");
        let fix =
            "give the edges conditions or different weights; to run both steps, put one after the other";
        Some(Rule::AMBIGUOUS_FORK.at(passed_over.span, message).fix(fix))
    };
    pipeline.nodes.iter().filter(|node| node.edges.len() > 1).filter_map(check).collect()
}

pub fn goal_gate_skippable(pipeline: &Pipeline) -> Vec<Finding> {
    if !pipeline.nodes.iter().any(|node| node.is_goal_gate) {
        return Vec::new();
    }
    let Some(avoidable) = avoidable(pipeline) else { return Vec::new() };
    (pipeline.nodes.iter().zip(avoidable))
        .filter(|(node, is_avoidable)| node.is_goal_gate && *is_avoidable)
        .map(|(node, _)| {
            let message =
                format!("a run can reach an exit without passing the goal gate {}", quoted(&node.id));
            Rule::GOAL_GATE_SKIPPABLE
                .at(node.span, message)
                .fix("route every path that should succeed through it")
        })
        .collect()
}

/// For each node, whether some path from the start to an exit avoids it.
///
/// A node off one such path is avoidable. So is a node on it that a detour from earlier jumps over.
fn avoidable(pipeline: &Pipeline) -> Option<Vec<bool>> {
    let moves: Vec<_> = pipeline.nodes.iter().map(|node| hopeful_moves(pipeline, node)).collect();
    let start = pipeline.starts().next()?;
    let from_start = distances(moves.len(), [start], |index| moves[index].iter().copied());
    let mut came_from = vec![None; moves.len()];
    for (from, targets) in moves.iter().enumerate() {
        let one_further =
            |to: &&NodeIndex| from_start[from].is_some_and(|steps| from_start[**to] == Some(steps + 1));
        targets.iter().filter(one_further).for_each(|&to| came_from[to] = Some(from));
    }
    let exit = pipeline.exits().find(|&exit| from_start[exit].is_some())?;
    let mut path: Vec<_> = std::iter::successors(Some(exit), |&node| came_from[node]).collect();
    path.reverse();

    let mut place = vec![None; moves.len()];
    path.iter().enumerate().for_each(|(position, &node)| place[node] = Some(position));
    pipeline.exits().for_each(|exit| place[exit] = Some(path.len() - 1));
    let (mut avoidable, mut explored, mut furthest) = (vec![true; moves.len()], vec![false; moves.len()], 0);
    for (position, &node) in path.iter().enumerate() {
        avoidable[node] = furthest > position;
        let mut detour = moves[node].clone();
        while let Some(next) = detour.pop() {
            match place[next] {
                Some(position) => furthest = furthest.max(position),
                None if !std::mem::replace(&mut explored[next], true) => detour.extend(&moves[next]),
                None => {}
            }
        }
    }
    // Every branch of a fan-out runs, so none of them is a way around another.
    let branches = pipeline.all(Node::is_fan_out);
    let within = |index: NodeIndex| moves[index].iter().copied().filter(|&to| avoidable[to]);
    let in_a_branch = distances(moves.len(), branches, within);
    Some(
        avoidable.iter().zip(in_a_branch).map(|(avoidable, branch)| *avoidable && branch.is_none()).collect(),
    )
}

/// A node's targets, less those behind a gate's "stop", which cannot end in success.
fn hopeful_moves(pipeline: &Pipeline, node: &Node) -> Vec<NodeIndex> {
    if !node.is_gate() {
        return node.targets().collect();
    }
    let choices = Choices::at(pipeline, node).all.into_iter();
    choices.filter(|choice| choice.meaning != Some(Meaning::Stop)).map(|choice| choice.edge.to).collect()
}

pub fn uncommitted_work(pipeline: &Pipeline) -> Vec<Finding> {
    let keeps_work = |node: &Node| match &node.kind {
        Kind::Commit(_) | Kind::Report | Kind::Manager(_) => true,
        Kind::Command(command) => command.contains("git commit"),
        Kind::Agent(agent) => agent.prompt.as_ref().is_some_and(|prompt| prompt.contains("git commit")),
        _ => false,
    };
    let to_keeper = distances_to(pipeline, pipeline.all(keeps_work));
    let mut workers = pipeline.all(|node| matches!(node.kind, Kind::Agent(_)) && !node.is_judge());
    let first_lost = workers.find(|&index| to_keeper[index].is_none()).map(|index| &pipeline.nodes[index]);
    Vec::from_iter(first_lost.map(|node| {
        let message =
            format!("no commit step follows {}, so its changes stay on the run branch", quoted(&node.id));
        Rule::UNCOMMITTED_WORK.at(node.span, message).fix("add a node with `type=\"commit\"` before the exit")
    }))
}

pub fn loop_restart(pipeline: &Pipeline) -> Vec<Finding> {
    (back_edges(pipeline).into_iter().filter(|edge| !edge.restarts_loop))
        .map(|edge| {
            (Rule::LOOP_RESTART
                .at(edge.span, "this edge closes a loop, and agents will hear of earlier rounds"))
            .fix("add `loop_restart=true` to begin each round afresh")
        })
        .collect()
}

fn back_edges(pipeline: &Pipeline) -> Vec<&Edge> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        OnPath,
        Done,
    }
    let (mut marks, mut found) = (vec![Mark::New; pipeline.nodes.len()], Vec::new());
    let mut path =
        Vec::from_iter(pipeline.starts().next().map(|start| (start, pipeline.nodes[start].edges.iter())));
    while let Some((node, edges)) = path.last_mut() {
        marks[*node] = Mark::OnPath;
        match edges.next() {
            Some(edge) if marks[edge.to] == Mark::OnPath => found.push(edge),
            Some(edge) if marks[edge.to] == Mark::New => {
                path.push((edge.to, pipeline.nodes[edge.to].edges.iter()))
            }
            Some(_) => {}
            None => {
                marks[*node] = Mark::Done;
                path.pop();
            }
        }
    }
    found
}
