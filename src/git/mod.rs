//! Everything that touches a repository: through gix, and through `program` for what gix lacks.

mod checkpoint;
mod checkup;
mod commit;
mod diff;
mod durable;
mod history;
mod import;
mod large;
mod lfs;
mod merge;
mod mirror;
mod names;
mod nested;
mod overlay;
mod private;
mod program;
mod quarantine;
mod refs;
mod remote;
mod replay;
mod repo;
mod scan;
mod scratch;
mod screen;
mod signing;
#[cfg(test)]
pub mod testing;
mod tree_files;
mod trusted;
mod watch;
mod worktree;

pub use checkpoint::Work;
pub use checkup::Checkup;
pub use commit::{Authorship, CommitData, Identity};
pub use diff::Change;
pub use large::LARGEST_STORED_MIB;
pub use names::{branch_name, branch_ref};
pub use program::{PROXY_VARIABLES, Pushed, Update, lfs_version, version, without_git_environment};
pub use remote::Remote;
pub use replay::{Overlap, Replayed};
pub use repo::{Repo, Sha};
pub use scratch::Scratch;
pub use screen::{Arrival, Inspector};
pub use signing::SigningKey;
pub use tree_files::TreeFiles;
pub use worktree::{Thoroughness, Worktree};
