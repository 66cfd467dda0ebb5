//! Plain Graphviz: only the picture, in syntax that `dot` accepts.

use super::{LONGEST_CAPTION, Link, Marks, children};
use crate::pipeline::{Kind, Node, Pipeline};
use crate::text::one_line;

/// Names, and values as DOT spells them.
pub(super) type Attributes = Vec<(&'static str, Option<String>)>;

pub fn graphviz(pipeline: &Pipeline, marks: &Marks) -> String {
    let mut lines = vec!["digraph {".to_owned()];
    lines.extend(
        pipeline
            .description()
            .map(|text| format!("  label={}", string(&one_line(text, 4 * LONGEST_CAPTION)))),
    );
    for (index, node) in pipeline.nodes.iter().enumerate() {
        let style = marks.get(&node.id).map_or_else(String::new, |mark| {
            let (fill, stroke) = mark.colours();
            format!(", style=filled, fillcolor=\"{fill}\", color=\"{stroke}\"")
        });
        let label = string(&one_line(node.title(), LONGEST_CAPTION));
        lines.push(format!("  n{index} [label={label}, shape={}{style}]", shape(node)));
    }
    let all = Vec::from_iter(0..pipeline.nodes.len());
    for (position, (manager, members)) in children(pipeline, &all).into_iter().enumerate() {
        let label = string(&one_line(manager.title(), LONGEST_CAPTION));
        let members: String = members.iter().map(|index| format!("; n{index}")).collect();
        lines.push(format!("  subgraph cluster_{position} {{ label={label}{members} }}"));
    }
    for (index, node) in pipeline.nodes.iter().enumerate() {
        lines.extend(Link::all_from(node).map(|link| {
            let style = match link {
                Link::Route(_) => None,
                Link::Branch(_) => Some("bold".into()),
                Link::Child(_) => Some("dashed".into()),
            };
            let label = link.caption(LONGEST_CAPTION).as_deref().map(string);
            format!("  n{index} -> n{}{}", link.to(), list(vec![("label", label), ("style", style)]))
        }));
    }
    lines.join("\n") + "\n}\n"
}

fn shape(node: &Node) -> &'static str {
    match node.kind {
        Kind::Start => "Mdiamond",
        Kind::Exit => "Msquare",
        Kind::Agent(_) if !node.is_judge() => "box",
        Kind::Agent(_) | Kind::Diamond => "diamond",
        Kind::Command(_) | Kind::Probe(_) | Kind::Custom(_) => "parallelogram",
        Kind::Junction => "plaintext",
        Kind::Wait(_) => "ellipse",
        Kind::Gate(_) => "hexagon",
        Kind::Commit(_) => "cylinder",
        Kind::Worktree(_) => "folder",
        Kind::Report => "note",
        Kind::FanOut(_) => "component",
        Kind::FanIn(_) => "tripleoctagon",
        Kind::Manager(_) => "house",
    }
}

/// Those that are set, in brackets after a space.
pub(super) fn list(attributes: Attributes) -> String {
    let set: Vec<_> =
        attributes.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", value?))).collect();
    if set.is_empty() { String::new() } else { format!(" [{}]", set.join(", ")) }
}

pub(super) fn string(text: &str) -> String {
    // Graphviz refuses over 16,384 bytes with no backslash among them, and ignores one before a line's end.
    const LONGEST_STRETCH: usize = 16_000;
    let (mut written, mut stretch) = (String::from('"'), 0);
    for c in text.chars().filter(|c| *c != '\0') {
        stretch += c.len_utf8();
        match c {
            '\\' | '"' => written.extend(['\\', c]),
            '\n' => written.push_str("\\n"),
            _ if stretch > LONGEST_STRETCH => written.extend(['\\', '\n', c]),
            _ => {
                written.push(c);
                continue;
            }
        }
        stretch = 0;
    }
    written + "\""
}
