//! How a repository is set up and tested, going by the files at its top.

use serde_json::Value;

use crate::text::{Pattern, pattern};

const SETUP_GO: &str = "actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0";
const SETUP_NODE: &str = "actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0";
const SETUP_PYTHON: &str = "actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0";

/// The text of the file with this name, if there is one.
type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

/// No text from the repository gets into these, so none needs escaping.
#[derive(Default)]
pub struct Stack {
    pub setup: Option<String>,
    pub test: Option<String>,
    /// Moves the lock files to the newest versions that are allowed, and installs those.
    pub update: Option<String>,
    /// What goes before a command, for it to find the packages that `setup` installed.
    environment: String,
    /// The workflow steps that install the toolchains, as YAML.
    pub steps: Vec<String>,
}

impl Stack {
    /// Of all the repository's languages together.
    pub fn detect(read: Read<'_>) -> Self {
        let both = |first: Option<String>, second| {
            first.into_iter().chain(second).reduce(|a, b| format!("{a} && {b}"))
        };
        let all = [rust, node, python, go].iter().filter_map(|language| language(read)).fold(
            Self::default(),
            |all, next| Self {
                setup: both(all.setup, next.setup),
                test: both(all.test, next.test),
                update: both(all.update, next.update),
                environment: all.environment + &next.environment,
                steps: [all.steps, next.steps].concat(),
            },
        );
        // A `test` target is the project's own word, where ours is a guess. `check` often only lints.
        let make = |target| has_target(read, target).then(|| format!("{}make {target}", all.environment));
        Self { test: make("test").or(all.test).or_else(|| make("check")), ..all }
    }

    fn new(setup: impl Into<String>, test: impl Into<String>, steps: Vec<String>) -> Self {
        Self { setup: Some(setup.into()), test: Some(test.into()), steps, ..Self::default() }
    }

    fn updated_by(self, command: &str) -> Self {
        Self { update: Some(command.into()), ..self }
    }
}

fn first_of<'a>(read: Read<'_>, names: &[&'a str]) -> Option<&'a str> {
    names.iter().copied().find(|name| read(name).is_some())
}

fn uses(action: &str, inputs: &[&str]) -> String {
    format!("- uses: {action}\n  with:\n    {}", inputs.join("\n    "))
}

fn run(command: &str) -> String {
    format!("- run: {command}")
}

fn rust(read: Read<'_>) -> Option<Stack> {
    let is_workspace = read("Cargo.toml")?.lines().any(|line| line.starts_with("[workspace"));
    // Hosted runners have stable Rust. Any other must be there first, as a step cannot install one.
    let pinned = first_of(read, &["rust-toolchain.toml", "rust-toolchain"]);
    let steps = pinned.map(|_| run("rustup toolchain install")).into_iter().collect();
    let test = if is_workspace { "cargo test --workspace" } else { "cargo test" };
    Some(Stack::new("cargo fetch", test, steps).updated_by("cargo update"))
}

fn node(read: Read<'_>) -> Option<Stack> {
    let package: Value = serde_json::from_str(&read("package.json")?).ok()?;
    let lock = first_of(
        read,
        &["pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "package-lock.json", "npm-shrinkwrap.json"],
    );
    let named = package["packageManager"].as_str();
    let is = |manager: &str| named.or(lock).is_some_and(|sign| sign.starts_with(manager));
    let is_modern_yarn =
        read(".yarnrc.yml").is_some() || named.is_some_and(|name| !name.starts_with("yarn@1."));
    let (locked, unlocked, test, installer) = match () {
        () if is("pnpm") => ("pnpm install --frozen-lockfile", "pnpm install", "pnpm test", Some("corepack")),
        () if is("yarn") && is_modern_yarn => {
            ("yarn install --immutable", "yarn install", "yarn test", Some("corepack"))
        }
        () if is("yarn") => ("yarn install --frozen-lockfile", "yarn install", "yarn test", Some("corepack")),
        () if is("bun") => ("bun install --frozen-lockfile", "bun install", "bun run test", Some("bun")),
        () => ("npm ci", "npm install", "npm test", None),
    };
    let update = match test.split(' ').next().unwrap_or_default() {
        "yarn" if is_modern_yarn => "yarn up --recursive '*' '@*/*'".to_owned(),
        "yarn" => "yarn upgrade".to_owned(),
        manager => format!("{manager} update"),
    };
    let version = first_of(read, &[".nvmrc", ".node-version"])
        .map_or_else(|| "node-version: lts/*".to_owned(), |file| format!("node-version-file: {file}"));
    // No cache: a job that holds secrets should not restore what other jobs saved.
    let mut steps = vec![uses(SETUP_NODE, &[&version, "package-manager-cache: false"])];
    steps.extend(installer.map(|name| run(&format!("npm install --global --force {name}"))));
    // `npm init` writes a script that only fails.
    let has_tests =
        package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
    Some(Stack {
        setup: Some(lock.map_or(unlocked, |_| locked).into()),
        test: has_tests.then(|| test.into()),
        update: lock.map(|_| update),
        steps,
        ..Stack::default()
    })
}

fn python(read: Read<'_>) -> Option<Stack> {
    const REQUIREMENTS: [&str; 3] = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];
    let project: String = ["pyproject.toml", "setup.py", "setup.cfg"].into_iter().filter_map(read).collect();
    let is_package = ["[project]", "[build-system]", "setup("].iter().any(|sign| project.contains(sign));
    if !is_package && first_of(read, &[&REQUIREMENTS[..], &["poetry.lock", "uv.lock"]].concat()).is_none() {
        return None;
    }
    let version =
        read(".python-version").map_or("python-version: 3.x", |_| "python-version-file: .python-version");
    let mut steps = vec![uses(SETUP_PYTHON, &[version])];
    for (manager, setup, update) in [
        ("uv", "uv sync --locked --all-extras", "uv sync --upgrade --all-extras"),
        ("poetry", "poetry install", "poetry update"),
    ] {
        if let Some(lock) = read(&format!("{manager}.lock")) {
            let runner = if lock.contains("name = \"pytest\"") { "pytest" } else { "python -m unittest" };
            steps.push(run(&format!("python -m pip install {manager}")));
            let stack = Stack::new(setup, format!("{manager} run {runner}"), steps).updated_by(update);
            return Some(Stack { environment: format!("{manager} run "), ..stack });
        }
    }
    // pip passes over an extra that does not exist, and pytest runs unittest's tests too.
    let has_extras = project.contains("optional-dependencies") || project.contains("extras_require");
    let package = is_package.then_some(if has_extras { " -e '.[test,tests,dev]'" } else { " -e ." });
    let lists: String =
        REQUIREMENTS.iter().filter_map(|file| read(file).map(|_| format!(" -r {file}"))).collect();
    let setup = format!(
        "python3 -m venv .venv && .venv/bin/pip install pytest{lists}{}",
        package.unwrap_or_default()
    );
    let stack = Stack::new(setup, ".venv/bin/python -m pytest", steps);
    Some(Stack { environment: ". .venv/bin/activate && ".into(), ..stack })
}

fn go(read: Read<'_>) -> Option<Stack> {
    let step = uses(SETUP_GO, &["go-version-file: go.mod", "cache: false"]);
    let stack = Stack::new("go mod download", "go test ./...", vec![step]);
    read("go.mod").map(|_| stack.updated_by("go get -u -t ./... && go mod tidy"))
}

fn has_target(read: Read<'_>, target: &str) -> bool {
    static TARGETS: Pattern = Pattern::new(|| pattern(r"(?m)^([\w -]+)::?(?:[^:=]|$)"));
    let makefile = ["GNUmakefile", "makefile", "Makefile"].into_iter().find_map(read).unwrap_or_default();
    TARGETS.captures_iter(&makefile).any(|rule| rule[1].split_whitespace().any(|name| name == target))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TESTED: (&str, &str) = ("package.json", r#"{"scripts": {"test": "jest"}}"#);

    fn commands(files: &[(&str, &str)]) -> String {
        let read =
            |name: &str| files.iter().find(|(file, _)| *file == name).map(|(_, text)| text.to_string());
        let Stack { setup, test, update, .. } = Stack::detect(&read);
        [setup, test, update].map(|command| command.unwrap_or_else(|| "-".into())).join(" | ") + "\n"
    }

    #[test]
    fn each_kind_of_repository_gets_its_own_commands() {
        let repositories: &[&[_]] = &[
            &[("Cargo.toml", "[package]")],
            &[("Cargo.toml", "[workspace]"), ("go.mod", "")],
            &[TESTED],
            &[TESTED, ("package-lock.json", "")],
            &[TESTED, ("pnpm-lock.yaml", "")],
            &[TESTED, ("yarn.lock", "")],
            &[TESTED, ("yarn.lock", ""), (".yarnrc.yml", "")],
            &[TESTED, ("bun.lock", "")],
            &[("package.json", r#"{"packageManager": "pnpm@10.0.0"}"#), ("Makefile", "lint check: all\n")],
            &[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)],
            &[("pyproject.toml", "[project]"), ("uv.lock", "name = \"pytest\"")],
            &[("poetry.lock", "")],
            &[("pyproject.toml", "[project]\n[project.optional-dependencies]")],
            &[("requirements.txt", ""), ("requirements-dev.txt", "")],
            &[("pyproject.toml", "[tool.ruff]"), ("Makefile", "check:\n\ttrue\ntest:\n\ttrue")],
            &[("setup.py", "setup()"), ("Makefile", "test:\n\tpython runtests.py")],
            &[("uv.lock", ""), ("Makefile", "test: lint")],
            &[("go.mod", ""), ("Makefile", "test:\n\tgo test -tags sqlite ./...")],
            &[("go.mod", ""), ("Makefile", "check:\n\tgo vet ./...")],
            &[("Makefile", "test := yes\n.PHONY: test\nretest:\n")],
        ];
        insta::assert_snapshot!(repositories.iter().map(|files| commands(files)).collect::<String>(), @"
        cargo fetch | cargo test | cargo update
        cargo fetch && go mod download | cargo test --workspace && go test ./... | cargo update && go get -u -t ./... && go mod tidy
        npm install | npm test | -
        npm ci | npm test | npm update
        pnpm install --frozen-lockfile | pnpm test | pnpm update
        yarn install --frozen-lockfile | yarn test | yarn upgrade
        yarn install --immutable | yarn test | yarn up --recursive '*' '@*/*'
        bun install --frozen-lockfile | bun run test | bun update
        pnpm install | make check | -
        npm install | - | -
        uv sync --locked --all-extras | uv run pytest | uv sync --upgrade --all-extras
        poetry install | poetry run python -m unittest | poetry update
        python3 -m venv .venv && .venv/bin/pip install pytest -e '.[test,tests,dev]' | .venv/bin/python -m pytest | -
        python3 -m venv .venv && .venv/bin/pip install pytest -r requirements.txt -r requirements-dev.txt | .venv/bin/python -m pytest | -
        - | make test | -
        python3 -m venv .venv && .venv/bin/pip install pytest -e . | . .venv/bin/activate && make test | -
        uv sync --locked --all-extras | uv run make test | uv sync --upgrade --all-extras
        go mod download | make test | go get -u -t ./... && go mod tidy
        go mod download | go test ./... | go get -u -t ./... && go mod tidy
        - | - | -
        ");
    }
}
