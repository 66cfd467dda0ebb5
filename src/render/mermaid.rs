//! A Mermaid flowchart, which forges draw inside comments.

use super::{LONGEST_CAPTION, Link, Mark, Marks, children};
use crate::engine::paths::{distances_to, reachable};
use crate::pipeline::{Kind, Node, NodeIndex, Pipeline};
use crate::text::{counted, one_line};

/// Mermaid's defaults, which a diagram cannot raise.
const MOST_CHARACTERS: usize = 50_000;
const MOST_EDGES: usize = 500;
/// Each is tried in turn before any node is left out.
const CAPTION_LENGTHS: [usize; 3] = [LONGEST_CAPTION, 24, 12];

/// The whole graph, however large.
pub fn mermaid(pipeline: &Pipeline, marks: &Marks) -> String {
    draw(pipeline, marks, &Vec::from_iter(0..pipeline.nodes.len()), LONGEST_CAPTION)
}

/// As much of the graph as a forge will draw and `bytes` will hold: all of it, if need be with shorter
/// captions, or else the part around the run's current node or the start.
pub fn mermaid_within(pipeline: &Pipeline, marks: &Marks, bytes: usize) -> Option<String> {
    let (nearest_first, bytes) = (by_distance(pipeline, marks), bytes.min(MOST_CHARACTERS));
    let fitted = |count: usize, longest: usize| {
        let mut shown = nearest_first[..count].to_vec();
        shown.sort_unstable();
        let edges = shown.iter().flat_map(|&index| Link::all_from(&pipeline.nodes[index]));
        let is_drawable = count < bytes
            && edges.filter(|link| shown.binary_search(&link.to()).is_ok()).nth(MOST_EDGES).is_none();
        is_drawable.then(|| draw(pipeline, marks, &shown, longest)).filter(|drawing| drawing.len() <= bytes)
    };
    CAPTION_LENGTHS.into_iter().find_map(|longest| fitted(nearest_first.len(), longest)).or_else(|| {
        let (counts, longest) = (Vec::from_iter(1..nearest_first.len()), CAPTION_LENGTHS[1]);
        let most = counts.partition_point(|&count| fitted(count, longest).is_some());
        fitted(most, longest).filter(|_| most > 0)
    })
}

/// Every node, the nearest to where the run stands first.
fn by_distance(pipeline: &Pipeline, marks: &Marks) -> Vec<NodeIndex> {
    let marked = |mark| Vec::from_iter(pipeline.all(|node| marks.get(&node.id) == Some(&mark)));
    let focus = [Mark::Current, Mark::Failed].into_iter().map(marked).find(|nodes| !nodes.is_empty());
    let focus = focus.unwrap_or_else(|| pipeline.starts().collect());
    let (ahead, behind) =
        (reachable(pipeline, focus.iter().copied()), distances_to(pipeline, focus.iter().copied()));
    let mut nodes = Vec::from_iter(0..pipeline.nodes.len());
    nodes.sort_by_key(|&index| {
        let distance = ahead[index].into_iter().chain(behind[index]).min();
        (distance.is_none(), distance)
    });
    nodes
}

/// `shown` is in order. Nodes are numbered, and their text is escaped, so nothing in a pipeline can
/// become Mermaid.
fn draw(pipeline: &Pipeline, marks: &Marks, shown: &[NodeIndex], longest: usize) -> String {
    // Across is compact in a comment, but only a short pipeline stays legible that way.
    let mut lines = vec![format!("flowchart {}", if shown.len() <= 8 { "LR" } else { "TD" })];
    let nodes = shown.iter().map(|&index| (index, &pipeline.nodes[index]));
    for (index, node) in nodes.clone() {
        let (open, close) = brackets(node);
        let class = marks.get(&node.id).map_or_else(String::new, |mark| format!(":::{}", class(*mark)));
        lines.push(format!("  n{index}{open}{}{close}{class}", string(&one_line(node.title(), longest))));
    }
    lines.extend(
        pipeline.description().map(|text| format!("  about>{}]", string(&one_line(text, 4 * longest)))),
    );
    if let hidden @ 1.. = pipeline.nodes.len() - shown.len() {
        lines.push(format!("  rest>\"{} not drawn\"]", counted(hidden, "step")));
    }
    for (position, (manager, members)) in children(pipeline, shown).into_iter().enumerate() {
        lines.push(format!("  subgraph c{position}[{}]", string(&one_line(manager.title(), longest))));
        lines.extend(members.iter().map(|index| format!("    n{index}")).chain(["  end".into()]));
    }
    for (index, node) in nodes {
        lines.extend(Link::all_from(node).filter(|link| shown.binary_search(&link.to()).is_ok()).map(
            |link| {
                let caption =
                    link.caption(longest).map_or_else(String::new, |text| format!("|{}|", string(&text)));
                let arrow = match link {
                    Link::Route(_) => "-->",
                    Link::Branch(_) => "==>",
                    Link::Child(_) => "-.->",
                };
                format!("  n{index} {arrow}{caption} n{}", link.to())
            },
        ));
    }
    for mark in Mark::ALL.into_iter().filter(|mark| marks.values().any(|used| used == mark)) {
        let (fill, stroke) = mark.colours();
        lines.push(format!("  classDef {} fill:{fill},stroke:{stroke},color:#1f2328", class(mark)));
    }
    lines.join("\n") + "\n"
}

fn class(mark: Mark) -> &'static str {
    match mark {
        Mark::Done => "done",
        Mark::Failed => "failed",
        Mark::Current => "current",
        Mark::Queued => "queued",
    }
}

fn brackets(node: &Node) -> (&'static str, &'static str) {
    match node.kind {
        _ if node.is_diamond() || node.is_judge() => ("{", "}"),
        Kind::Start | Kind::Exit => ("([", "])"),
        Kind::Command(_) | Kind::Probe(_) | Kind::Custom(_) => ("[/", "/]"),
        Kind::Gate(_) => ("{{", "}}"),
        Kind::Commit(_) => ("[(", ")]"),
        Kind::Wait(_) | Kind::Junction | Kind::Worktree(_) => ("(", ")"),
        Kind::FanOut(_) | Kind::FanIn(_) | Kind::Manager(_) => ("[[", "]]"),
        Kind::Agent(_) | Kind::Diamond | Kind::Report => ("[", "]"),
    }
}

fn string(text: &str) -> String {
    let is_inert = |c: char| c.is_alphanumeric() || " ,?!=_'".contains(c);
    let escaped: String =
        text.chars().map(|c| if is_inert(c) { c.into() } else { format!("#{};", u32::from(c)) }).collect();
    // Mermaid takes any line that has `direction TB` in it for that statement, quoted or not.
    let escaped = escaped.replace("direction ", "direction#32;");
    // Mermaid refuses an empty string.
    format!("\"{}\"", if escaped.is_empty() { " " } else { &escaped })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::{Sources, load};

    fn chain(nodes: usize, label: &str) -> Pipeline {
        let steps: String = (2..nodes).map(|n| format!("s{n} -> ")).collect();
        let source = format!("digraph {{ node [label=\"{label}\"] start -> {steps}exit }}");
        load("p.dot", source.as_bytes(), &Sources::default()).pipeline.unwrap()
    }

    #[test]
    fn what_fits_is_drawn_in_full() {
        let (pipeline, marks) = (chain(20, "A label that is neither long nor short"), Marks::new());
        let whole = mermaid(&pipeline, &marks);
        assert_eq!(mermaid_within(&pipeline, &marks, whole.len()), Some(whole));
        assert_eq!(mermaid_within(&pipeline, &marks, 30), None);
    }

    #[test]
    fn captions_are_shortened_before_nodes_are_left_out() {
        let pipeline = chain(500, "Run the tests (all of them), then lint, format and report.");
        let drawing = mermaid_within(&pipeline, &Marks::new(), 40_000).unwrap();
        assert!(drawing.len() <= 40_000 && drawing.contains("Run the tests"));
        assert_eq!(drawing.matches("-->").count(), 499);
    }

    #[test]
    fn mermaids_own_limits_hold_whatever_the_room() {
        let many_edges = mermaid_within(&chain(2000, ""), &Marks::new(), usize::MAX).unwrap();
        assert_eq!(many_edges.matches("-->").count(), MOST_EDGES);
        assert!(many_edges.contains("\"start\"") && many_edges.contains("1499 steps not drawn"));
        let long_text = mermaid_within(&chain(500, &"🦀".repeat(50)), &Marks::new(), usize::MAX).unwrap();
        assert!((49_000..=MOST_CHARACTERS).contains(&long_text.len()));
    }

    #[test]
    fn a_part_is_drawn_around_the_current_node() {
        let marks = Marks::from([("s700".into(), Mark::Current)]);
        insta::assert_snapshot!(mermaid_within(&chain(1000, ""), &marks, 200).unwrap(), @r#"
        flowchart LR
          n698["s699"]
          n699["s700"]:::current
          n700["s701"]
          rest>"997 steps not drawn"]
          n698 --> n699
          n699 --> n700
          classDef current fill:#fff8c5,stroke:#9a6700,color:#1f2328
        "#);
    }
}
