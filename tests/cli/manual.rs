//! What the manual shows is valid, and its links lead somewhere. Its generated parts are checked beside their sources.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::project::Project;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

struct Page {
    path: PathBuf,
    anchors: Vec<String>,
    links: Vec<String>,
    /// Each fenced block's language and text.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let source = fs::read_to_string(&path).unwrap();
        let mut page = Self { path, anchors: Vec::new(), links: Vec::new(), blocks: Vec::new() };
        let (mut text, mut language) = (String::new(), String::new());
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(pulldown_cmark::CodeBlockKind::Fenced(name))) => {
                    (text, language) = (String::new(), name.into_string());
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Text(more) | Event::Code(more) => text += &more,
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.push((std::mem::take(&mut language), text.clone()))
                }
                _ => {}
            }
        }
        page
    }

    fn blocks(&self, language: &str) -> impl Iterator<Item = &String> {
        self.blocks.iter().filter(move |(its, _)| its == language).map(|(_, text)| text)
    }

    fn leads_somewhere(&self, link: &str) -> bool {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target =
            if file.is_empty() { self.path.clone() } else { self.path.with_file_name("").join(file) };
        target.exists() && (anchor.is_empty() || Self::read(target).anchors.iter().any(|its| its == anchor))
    }
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
}

fn pages_in(folder: &str) -> impl Iterator<Item = Page> + use<> {
    let paths = fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|kind| kind == "md")).map(Page::read)
}

fn pages() -> impl Iterator<Item = Page> {
    [".", "docs", "examples"].into_iter().flat_map(pages_in)
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let local = page.links.iter().filter(|link| !link.starts_with("https://"));
        let lost = local.filter(|link| !page.leads_somewhere(link));
        broken.extend(lost.map(|link| format!("{}: {link}", page.path.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = Page::read(Path::new(ROOT).join("README.md"));
    let names = pages_in("docs").map(|page| format!("docs/{}", page.path.file_name().unwrap().display()));
    assert_eq!(Vec::from_iter(names.filter(|name| !readme.links.contains(name))), [""; 0]);
}

#[test]
fn the_settings_that_are_shown_are_valid() {
    let page = Page::read(Path::new(ROOT).join("docs/settings.md"));
    let schema = fs::read_to_string(Path::new(ROOT).join("docs/config.schema.json")).unwrap();
    let schema = jsonschema::validator_for(&serde_json::from_str(&schema).unwrap()).unwrap();
    assert!(page.blocks("yaml").count() > 0);
    for example in page.blocks("yaml") {
        Project::plain_folder().write(".attractor/config.yml", example).see("attractor validate").exits(0);
        assert!(schema.is_valid(&serde_yaml::from_str(example).unwrap()), "{example}");
    }
}

#[test]
fn every_whole_pipeline_is_valid_with_no_warning() {
    let mut graphs = Vec::new();
    pages().for_each(|page| graphs.extend(page.blocks("dot").filter(|it| it.contains("digraph")).cloned()));
    assert!(graphs.len() >= 6);
    graphs.push(fs::read_to_string(Path::new(ROOT).join("examples/hello.dot")).unwrap());
    for graph in graphs {
        Project::plain_folder().write(".attractor/a.dot", graph).see("attractor validate --strict").exits(0);
    }
}
