//! What people expect of any program in a shell.

use crate::pretend_github::PretendGitHub;
use crate::project::{Project, Run};
use crate::session::Session;

const JOB: &str = r#"say [type=tool, script="echo said; touch new"] ask [shape=hexagon] save [type=commit]
                     start -> say -> ask -> save -> exit"#;

/// Every command that prints and ends, in an order that works, with its exit code. `$run` is a waiting run.
const COMMANDS: [(&str, i32); 27] = [
    ("--help", 0),
    ("--version", 0),
    ("nonsense", 2),
    ("validate --pedantic", 0),
    ("validate --format json", 0),
    ("validate --format sarif", 0),
    ("validate --format github --pedantic", 0),
    ("run job", 3),
    ("run job --auto-approve --json", 0),
    ("run missing", 2),
    ("status", 0),
    ("status $run", 3),
    ("status $run --json", 3),
    ("list", 0),
    ("list --json", 0),
    ("logs $run", 0),
    ("diff $run", 0),
    ("graph job", 0),
    ("graph $run --format dot", 0),
    ("export factory", 0),
    ("resume $run --answer approve", 0),
    ("rewind $run say", 0),
    ("cancel $run", 0),
    ("gc", 0),
    ("init", 0),
    ("doctor --agent-command true", 0),
    ("completions zsh", 0),
];

/// A repository for `COMMANDS`, which are run in `folder` once `prepare` has made it.
fn every_command(prepare: &str, folder: &str, mut check: impl FnMut(&Project, &str, i32)) {
    let top = Project::with(JOB).with_factory("factory");
    top.sh(&format!("git add -A; git commit -m Factory; {prepare}"));
    let (project, run) = (top.within(folder), top.run(""));
    for (command, code) in COMMANDS {
        check(&project, &format!("attractor {}", command.replace("$run", run.id())), code);
    }
}

#[test]
fn the_commands_tried_here_are_all_that_there_are() {
    let help = Project::plain_folder().sh("attractor --help");
    let listed = help.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let untried = |name: &&str| {
        name.starts_with(char::is_alphabetic)
            && !COMMANDS.iter().any(|(command, _)| command.starts_with(name))
    };
    assert_eq!(Vec::from_iter(listed.filter(untried)), ["serve", "action", "help"]);
}

fn exit_code_with_no_reader(project: &Project, command: &str) -> Option<i32> {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    project.command(command).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().code()
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    every_command("true", ".", |project, command, code| {
        assert_eq!(exit_code_with_no_reader(project, command), Some(code), "{command}");
    });
}

#[test]
fn a_closed_log_neither_crashes_the_server_nor_hides_a_jobs_failure() {
    let (project, github) = (Project::plain_folder(), PretendGitHub::answering(Vec::new()));
    let (url, taken) = (&github.url, github.url.trim_start_matches("http://"));
    // It logs that it has made a state key, and then cannot listen.
    let serve =
        format!("attractor serve --token dummy --sandbox off --repo a/b --forge-url {url} --listen {taken}");
    let action = format!(
        "echo {{}} >event; GITHUB_EVENT_NAME=schedule GITHUB_EVENT_PATH=event GITHUB_REPOSITORY=a/b GITHUB_RUN_ID=1 \
         GITHUB_ACTOR=a GITHUB_SERVER_URL={url} GITHUB_API_URL={url} RUNNER_TEMP=~ attractor action --token dummy --sandbox off"
    );
    assert_eq!([serve, action].map(|line| exit_code_with_no_reader(&project, &line)), [Some(2), Some(1)]);
}

#[test]
fn every_command_works_deep_in_a_linked_worktree_and_pipes_get_no_colour() {
    every_command(
        "git worktree add ../linked; mkdir -p ../linked/a/b",
        "../linked/a/b",
        |project, command, code| {
            let seen = project.see(&format!("TERM=xterm {command}"));
            assert!(seen.code == Some(code) && !seen.to_string().contains('\x1b'), "{command}: {seen}");
            assert_eq!(project.sh("ls -A; git -C ~/repo status --short"), "", "{command}");
        },
    );
}

#[test]
fn a_subfolder_finds_pipelines_by_name_and_by_a_path_from_there() {
    let project = Project::with(JOB);
    project.sh("mkdir sub");
    let sub = project.within("sub");
    let run = Run::of(&sub.see("attractor run ../.attractor/job.dot --auto-approve --json"));
    assert!(run.has_result());
    assert!(sub.sh("attractor validate --pedantic").contains("--> ../.attractor/job.dot:"));
}

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    let project = Project::with(JOB);
    let run = project.run("");
    let colours = regex::Regex::new(r"\x1b\[[0-9;]*m").unwrap();
    let status = format!("status {}", run.id());
    for command in [
        "--help",
        "nonsense",
        "validate --pedantic",
        "run job --auto-approve",
        "run missing",
        &status,
        "doctor --agent-command true",
    ] {
        let is_coloured = |variable: &str| {
            let line = format!("env TERM=xterm NO_COLOR={variable} attractor {command} >&2");
            let (_session, mut screen) = Session::on_terminal(&project, &line);
            colours.is_match(&screen.until_closed())
        };
        assert_eq!([is_coloured(""), is_coloured("1")], [true, false], "{command}");
    }
}

#[test]
fn the_version_is_the_crates() {
    let said = Project::plain_folder().sh("attractor --version; attractor -V");
    assert_eq!(said, [concat!("attractor ", env!("CARGO_PKG_VERSION")); 2].join("\n"));
}

#[test]
fn bash_completes_commands_flags_and_their_values() {
    let script = r#"eval "$(attractor completions bash)"
        offer() {
            COMP_WORDS=(attractor "$@") COMP_CWORD=$#
            _attractor attractor "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[@]}"
        }
        offer re; offer run --a; offer init --template fix"#;
    assert_eq!(
        Project::plain_folder().sh(script),
        "resume rewind\n--auto-approve --agent-command --apply\nfix-tests fix-bug"
    );
}
