//! What is on the user's disk: pipelines, the files that they name, and the settings.

mod files;
mod graph;
mod places;
mod search;
mod settings;

pub use files::read_within;
pub use graph::{GraphFile, load_named};
pub use places::{cache_folder, current_folder, repository_root, shown};
pub use search::{Found, find, pipelines, search, search_here};
pub use settings::{ceilings, check_settings, settings, settings_or_defaults, setup};
