//! The code has the shape that `docs/architecture.md` gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

#[test]
fn a_module_uses_only_the_rows_above_its_own() {
    let (rows, product) = (rows(), Crate::at("src/lib.rs"));
    assert_eq!(product.modules, rows.keys().cloned().collect(), "each module needs its row in the table");
    let goes_up = |it: &&Use| rows.get(&it.used).is_some_and(|row| *row < rows[&it.user]);
    let faults = Vec::from_iter(product.uses.iter().filter(|it| !goes_up(it)));
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn every_file_is_linked_into_a_crate() {
    let files = ["src", "tests"].into_iter().flat_map(ignore::Walk::new).map(|it| it.unwrap().into_path());
    let files = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|end| end == "rs")));
    let is_root = |path: &&PathBuf| {
        path.ends_with("lib.rs") || path.ends_with("main.rs") || path.parent() == Some("tests".as_ref())
    };
    let linked = BTreeSet::from_iter(files.iter().filter(is_root).flat_map(|root| Crate::at(root).files));
    let forgotten = Vec::from_iter(files.iter().filter(|it| !linked.contains(&it.canonicalize().unwrap())));
    assert!(forgotten.is_empty(), "no `mod` names {forgotten:?}");
}

/// It searches every folder that is not hidden, and refuses to choose among several packages.
#[test]
fn cargo_install_finds_one_package_in_the_repository() {
    let files = ignore::Walk::new(".").map(|it| it.unwrap().into_path());
    assert_eq!(
        Vec::from_iter(files.filter(|it| it.ends_with("Cargo.toml"))),
        [PathBuf::from("./Cargo.toml")]
    );
}

#[test]
fn a_use_is_seen_however_it_is_spelt() {
    for (code, used) in [
        ("use crate::run::Run;", "run"),
        ("use crate::{git::{Repo, Sha}, run as runs, engine::State};", "git run"),
        ("use super::super::run::Run;", "run"),
        ("use super::{State, super::{git, run::Run}};", "git run"),
        ("mod inner { use super::super::super::run; use super::super::git; }", "run"),
        ("fn f() { format!(\"{}\", crate::run::NAME); }", "run"),
        ("use crate::*; use crate::Runner;", "* Runner"),
        ("#[cfg(test)] mod tests { use crate::run; } #[cfg(test)] use crate::{bot}; use crate::git;", "git"),
        ("pub(crate) const A: &str = \"crate::run\"; // crate::run", ""),
    ] {
        let mut read = Crate::default();
        let place = Place { module: vec!["engine".into(), "route".into()], ..Place::default() };
        read.items(code.parse().unwrap(), &place);
        assert_eq!(Vec::from_iter(read.uses.into_iter().map(|it| it.used)).join(" "), used, "{code}");
    }
}

/// Each module's row in the table, from the top.
fn rows() -> BTreeMap<String, usize> {
    let page = fs::read_to_string("docs/architecture.md").unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| `src/` |")).skip(2);
    let cells = table.map_while(|line| line.strip_prefix('|')?.split('|').next());
    let names = |(row, cell): (usize, &str)| {
        Vec::from_iter(cell.split(',').map(|name| (name.trim_matches([' ', '`']).to_owned(), row)))
    };
    cells.enumerate().flat_map(names).collect()
}

/// What is found by following `mod` from a crate's root. It reads tokens, to see inside macros too.
#[derive(Default)]
struct Crate {
    files: Vec<PathBuf>,
    /// These two leave out what is only for tests.
    modules: BTreeSet<String>,
    uses: BTreeSet<Use>,
}

/// A path from one top-level module to another.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Use {
    user: String,
    used: String,
    file: PathBuf,
}

#[derive(Clone, Default)]
struct Place {
    file: PathBuf,
    /// Where the files of its submodules are.
    folder: PathBuf,
    module: Vec<String>,
    is_for_tests: bool,
}

impl Crate {
    fn at(root: impl AsRef<Path>) -> Self {
        let (mut read, file) = (Self::default(), root.as_ref());
        read.file(&Place { file: file.into(), folder: file.with_file_name(""), ..Place::default() });
        read
    }

    fn file(&mut self, place: &Place) {
        self.files.push(place.file.canonicalize().unwrap());
        self.items(fs::read_to_string(&place.file).unwrap().parse().unwrap(), place);
    }

    fn items(&mut self, tokens: TokenStream, around: &Place) {
        let tokens = Vec::from_iter(tokens);
        let ends_item = |token: &TokenTree| is(token, ";") || group(token, Delimiter::Brace).is_some();
        for item in tokens.split_inclusive(ends_item) {
            let attributes = item.array_windows().filter(|[sign, _]| is(sign, "#"));
            let attributes = Vec::from_iter(attributes.map(|[_, body]| body.to_string().replace(' ', "")));
            let is_for_tests = around.is_for_tests || attributes.iter().any(|it| it == "[cfg(test)]");
            let place = Place { is_for_tests, ..around.clone() };
            match item {
                [.., keyword, name, body] if is(keyword, "mod") => {
                    let path = attributes.iter().find_map(|it| it.strip_prefix("[path=")?.split('"').nth(1));
                    self.module(name.to_string(), body, path, place);
                }
                _ => self.code(item, &place),
            }
        }
    }

    fn module(&mut self, name: String, body: &TokenTree, path: Option<&str>, mut place: Place) {
        place.folder.push(&name);
        if place.module.is_empty() && !place.is_for_tests {
            self.modules.insert(name.clone());
        }
        place.module.push(name);
        if let Some(inline) = group(body, Delimiter::Brace) {
            return self.items(inline.stream(), &place);
        }
        if let Some(path) = path {
            place.file.set_file_name(path);
            place.folder = place.file.with_file_name("");
        } else {
            let beside = Some(place.folder.with_extension("rs")).filter(|file| file.exists());
            place.file = beside.unwrap_or_else(|| place.folder.join("mod.rs"));
        }
        self.file(&place);
    }

    fn code(&mut self, tokens: &[TokenTree], place: &Place) {
        let Some(user) = place.module.first().filter(|_| !place.is_for_tests) else { return };
        for (position, token) in tokens.iter().enumerate() {
            if let TokenTree::Group(inner) = token {
                self.items(inner.stream(), place);
            }
            let others = reached(&tokens[position..], place.module.len()).into_iter().filter(|it| it != user);
            self.uses.extend(others.map(|used| Use { user: user.clone(), used, file: place.file.clone() }));
        }
    }
}

/// The names in the crate's root that a path leads to, from a module `depth` levels below it.
fn reached(path: &[TokenTree], depth: usize) -> Vec<String> {
    match path {
        [TokenTree::Group(list), ..] if list.delimiter() == Delimiter::Brace => {
            let list = Vec::from_iter(list.stream());
            list.split(|token| is(token, ",")).flat_map(|path| reached(path, depth)).collect()
        }
        [name, ..] if depth == 0 => vec![name.to_string()],
        [name, _, _, rest @ ..] if is(name, "crate") && is(&path[1], ":") => reached(rest, 0),
        [name, _, _, rest @ ..] if is(name, "super") && is(&path[1], ":") => reached(rest, depth - 1),
        _ => Vec::new(),
    }
}

fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.starts_with(mark.as_char()),
        TokenTree::Group(_) | TokenTree::Literal(_) => false,
    }
}

fn group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}
