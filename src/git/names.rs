//! A branch's short name and its ref's full one.

const BRANCHES: &str = "refs/heads/";

pub fn branch_ref(branch: &str) -> String {
    format!("{BRANCHES}{branch}")
}

/// `None` for a ref that is no branch.
pub fn branch_name(full_name: &str) -> Option<&str> {
    full_name.strip_prefix(BRANCHES)
}
