//! The tables of `docs/commands.md`.

use clap::{Arg, Command};

use super::Arguments;
use crate::manual::{self, words};

fn name(argument: &Arg) -> String {
    let value = argument.get_value_names().map(|names| names[0].to_string());
    let value = value.unwrap_or_else(|| argument.get_id().as_str().to_uppercase());
    match argument.get_long() {
        Some(flag) if argument.get_action().takes_values() => format!("--{flag} {value}"),
        Some(flag) => format!("--{flag}"),
        None => value,
    }
}

fn row(argument: &Arg) -> [String; 2] {
    let takes_value = argument.get_action().takes_values();
    let shows_default = takes_value && !argument.is_hide_default_value_set();
    let choices = argument.get_possible_values();
    let sentences = [
        Some(argument.get_help().unwrap().to_string().replace('[', "(").replace(']', ")")),
        (takes_value && !choices.is_empty())
            .then(|| format!("One of {}", words(choices.iter().map(|choice| choice.get_name())))),
        (argument.get_default_values().first().filter(|_| shows_default))
            .map(|default| format!("The default is `{}`", default.display())),
        argument.get_env().map(|variable| format!("Also `{}`", variable.display())),
    ];
    [words([name(argument)]), Vec::from_iter(sentences.into_iter().flatten()).join(". ") + "."]
}

fn usage(command: &Command) -> String {
    let operands = command.get_positionals().map(|operand| match operand.is_required_set() {
        true => format!(" {}", name(operand)),
        false if matches!(operand.get_action(), clap::ArgAction::Append) => {
            format!(" [{}...]", name(operand))
        }
        false => format!(" [{}]", name(operand)),
    });
    format!("{}{}", command.get_name(), String::from_iter(operands))
}

/// `action` and `doctor` share many flags with `serve`, which are told only there.
fn section(command: &Command, serve: &Command) -> String {
    let is_as_for_serve = |argument: &&Arg| {
        command.get_name() != "serve" && serve.get_arguments().any(|other| row(other) == row(argument))
    };
    let (shared, own): (Vec<_>, Vec<_>) = command.get_arguments().partition(is_as_for_serve);
    let table = manual::table(["Argument", "Meaning"], own.into_iter().map(row));
    let mut text = format!("\n## {}\n\n{table}", command.get_name());
    if !shared.is_empty() {
        let flags = shared.iter().map(|flag| format!("--{}", flag.get_long().unwrap()));
        text += &format!("\nAs for [`serve`](#serve): {}.\n", words(flags));
    }
    text
}

#[test]
fn the_page_is_current() {
    let mut program = Arguments::as_shown().disable_help_flag(true).disable_help_subcommand(true);
    // A command has no arguments until it is built.
    program.build();
    let commands = || program.get_subcommands();
    let has_section = |command: &&Command| command.get_arguments().next().is_some();
    let index = commands().map(|command| {
        let usage = words([usage(command)]);
        let link = if has_section(&command) { format!("[{usage}](#{})", command.get_name()) } else { usage };
        [link, command.get_about().unwrap().to_string()]
    });
    let serve = program.find_subcommand("serve").unwrap();
    let sections = commands().filter(has_section).map(|command| section(command, serve));
    let text = manual::table(["Command", "What it does"], index) + &String::from_iter(sections);
    manual::expect_part("commands.md", &text);
}
