//! Keeps the generated parts of `docs/` equal to what the code says. To write them anew:
//!
//! ```sh
//! UPDATE_DOCS=1 cargo test --lib reference
//! ```

use std::fs;
use std::path::{Path, PathBuf};

const END: &str = "<!-- End of generated text. -->";

/// `text` must be the whole of the file.
#[track_caller]
pub fn expect_file(name: &str, text: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path(name), text).unwrap();
    }
    let stored = fs::read_to_string(path(name)).unwrap();
    let stale = text.lines().zip(stored.lines()).find(|(new, old)| new != old);
    assert!(
        stored == text,
        "docs/{name} is out of date. Run `UPDATE_DOCS=1 cargo test --lib reference`.\nNew and old: {stale:#?}"
    );
}

/// `text` must be the page's generated part.
#[track_caller]
pub fn expect_part(name: &str, text: &str) {
    let page = fs::read_to_string(path(name)).unwrap();
    let begin = page.find("<!-- Generated").unwrap();
    let (before, after) = (begin + page[begin..].find('\n').unwrap(), page.find(END).unwrap());
    expect_file(name, &format!("{}\n\n{text}\n{}", &page[..before], &page[after..]));
}

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name)
}

pub fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line =
        |cells: [String; N]| format!("| {} |\n", cells.map(|cell| cell.replace('|', r"\|")).join(" | "));
    let body: String = rows.into_iter().map(line).collect();
    format!("{}|{}\n{body}", line(head.map(String::from)), "---|".repeat(N))
}

/// Each word as code, with commas between them.
pub fn words(words: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    Vec::from_iter(words.into_iter().map(|word| format!("`{word}`"))).join(", ")
}
