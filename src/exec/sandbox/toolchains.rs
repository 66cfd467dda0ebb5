//! What the programs on this process's `PATH` need of the machine, in order to work.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use super::etc;
use crate::git::PROXY_VARIABLES;

const SYSTEM: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
/// A folder with one of these is one toolchain's own: conda's, a venv, Go's, Node's, a JDK, pyenv's and its kin's.
const SIGNS: [&str; 7] = ["conda-meta", "pyvenv.cfg", "pkg/tool", "include/node", "jmods", "shims", "Cellar"];
/// Of any other folder, such as `~/.cargo` or `~/.local`, only these are shown beside its programs.
const LIBRARIES: [&str; 3] = ["lib", "lib64", "libexec"];
const MOST_LINKS: usize = 8;

const PLAIN_VARIABLES: &[&str] = &[
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "RUSTUP_TOOLCHAIN",
    "PYENV_VERSION",
    "GOPROXY",
    "GOSUMDB",
    "GOTOOLCHAIN",
];
/// The file or folder that each of these names is shown too.
const PATH_VARIABLES: &[&str] = &[
    "RUSTUP_HOME",
    "PYENV_ROOT",
    "VIRTUAL_ENV",
    "GOROOT",
    "JAVA_HOME",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
];

pub struct Toolchains {
    pub paths: BTreeSet<PathBuf>,
    pub variables: Vec<(String, OsString)>,
}

impl Toolchains {
    pub fn of_this_process() -> Self {
        Self::find(|name| env::var_os(name))
    }

    fn find(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let home = variable("HOME").map(PathBuf::from).unwrap_or_default();
        let mut found = Survey { paths: BTreeSet::new(), home: home.canonicalize().unwrap_or(home) };
        SYSTEM.iter().chain(&etc::FOLDERS).for_each(|path| found.show(Path::new(path)));

        let passed = |name: &&str| Some((name.to_string(), variable(name)?));
        let mut variables: Vec<_> = PATH_VARIABLES.iter().filter_map(passed).collect();
        // Inside, the home is another one.
        if variable("RUSTUP_HOME").is_none() && found.home.join(".rustup").is_dir() {
            variables.push(("RUSTUP_HOME".into(), found.home.join(".rustup").into()));
        }
        variables.iter().for_each(|(_, path)| found.show(Path::new(path)));
        variables.extend(PLAIN_VARIABLES.iter().chain(&PROXY_VARIABLES).filter_map(passed));

        let mut folders: Vec<_> = env::split_paths(&variable("PATH").unwrap_or_default()).collect();
        folders.retain(|folder| folder.is_absolute());
        folders.iter().for_each(|folder| found.show_programs(folder));
        let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
        entries.for_each(|program| found.follow(program.path()));
        variables.push(("PATH".into(), env::join_paths(folders).unwrap_or_default()));
        Self { paths: found.paths, variables }
    }
}

struct Survey {
    paths: BTreeSet<PathBuf>,
    home: PathBuf,
}

impl Survey {
    /// Under its own name and its real one, since programs use both. The home is never shown whole.
    fn show(&mut self, path: &Path) {
        if let Ok(real) = path.canonicalize()
            && path.is_absolute()
            && !self.home.starts_with(&real)
        {
            self.paths.extend([without_dots(path), real]);
        }
    }

    fn show_programs(&mut self, folder: &Path) {
        self.show(folder);
        let Some(prefix) = folder.parent() else { return };
        if let Some(packages) = outermost_node_modules(folder) {
            self.show(packages);
        } else if prefix != self.home.join(".local") && SIGNS.iter().any(|sign| prefix.join(sign).exists()) {
            self.show(prefix);
        } else if folder.ends_with("bin") {
            LIBRARIES.iter().for_each(|name| self.show(&prefix.join(name)));
        }
    }

    /// A program on `PATH` is often a link into the place where it was installed.
    fn follow(&mut self, mut program: PathBuf) {
        for _ in 0..MOST_LINKS {
            let Ok(target) = fs::read_link(&program) else { return };
            program = without_dots(&program.with_file_name(target));
            if !program.is_file() || self.paths.iter().any(|shown| program.starts_with(shown)) {
                continue;
            }
            match program.parent().filter(|it| it.ends_with("bin") || outermost_node_modules(it).is_some()) {
                Some(folder) => self.show_programs(folder),
                None => self.show(&program),
            }
        }
    }
}

fn outermost_node_modules(path: &Path) -> Option<&Path> {
    path.ancestors().filter(|folder| folder.ends_with("node_modules")).last()
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::ParentDir => drop(plain.pop()),
            name => plain.push(name),
        }
        plain
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::testing::bash;

    #[test]
    fn a_toolchain_is_shown_and_the_rest_of_a_home_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        bash(
            &home,
            "mkdir -p .cargo/bin .rustup .pyenv/shims .local/{bin,lib,include/node,share/{tool/bin,keys}} app/node_modules/.bin
             touch .local/share/tool/{pyvenv.cfg,bin/tool} .local/share/single
             ln -s ../share/tool/bin/tool ../share/single .local/bin",
        );
        let folders = [".cargo/bin", ".pyenv/shims", ".local/bin", "app/node_modules/.bin", ""];
        let path = env::join_paths(folders.map(|folder| home.join(folder))).unwrap();
        let variables = [("HOME", home.clone().into()), ("PATH", path), ("AWS_PROFILE", "ours".into())];
        let found = Toolchains::find(|name| variables.iter().find(|it| it.0 == name).map(|it| it.1.clone()));

        let outermost = super::super::view::outermost(found.paths);
        let shown: Vec<_> =
            outermost.iter().filter_map(|path| path.strip_prefix(&home).ok()?.to_str()).collect();
        assert_eq!(
            shown.join(" "),
            ".cargo/bin .local/bin .local/lib .local/share/single .local/share/tool .pyenv .rustup app/node_modules"
        );
        assert_eq!(Vec::from_iter(found.variables.iter().map(|(name, _)| name)), ["RUSTUP_HOME", "PATH"]);
    }
}
