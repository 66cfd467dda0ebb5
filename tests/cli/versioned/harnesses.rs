//! Harness-specific attributes reach the programs.

use insta::assert_snapshot;
use serde_json::json;

use crate::fake_model::{FakeModel, Harness, Turn};
use crate::project::{Project, Run};

/// How the only program that is installed gets started, or why it is not.
fn started(program: &str, attributes: &str, key: &str) -> String {
    let project = Project::versioned(&format!("{attributes} a [prompt=A] a -> done"));
    let script = r#"#!/bin/bash
        printf '%s\n' "$@" | grep -E '^--(model|effort|variant|setting-s|sandbox|config=(approval|model))' >~/started
        grep -o '"order":[^]]*]' <<<"$OPENCODE_CONFIG_CONTENT" >>~/started; echo $ATTRACTOR_MODEL >>~/started"#;
    project
        .write(&format!("../bin/{program}"), script)
        .sh("chmod +x ~/bin/*; ln -s $(which attractor bash grep git mkdir) ~/bin");
    let seen = project.see(&format!("PATH=~/bin {key} attractor run job"));
    let started = project.sh("cat ~/started 2>/dev/null | tr '\\n' ' ' || true");
    if started.is_empty() { seen.stderr } else { started + "\n" }
}

#[test]
fn a_program_gets_its_own_settings_even_where_no_harness_is_named() {
    const ALL: &str = r#"model=any effort=low claude_model=c claude_effort=max claude_setting_sources="project, local"
        codex_model=x codex_sandbox_mode="read-only" codex_approval_policy="on-request" permissions=full
        opencode_model="vendor/o" opencode_connection=openrouter opencode_provider=fast"#;
    let starts = [
        started("claude", ALL, ""),
        started("claude", r#"claude_setting_sources="""#, ""),
        started("codex", ALL, ""),
        started("codex", "permissions=full", ""),
        started("codex", r#"permissions=full codex_sandbox_mode="workspace-write""#, ""),
        started("codex", "codex_approval_policy=untrusted", ""),
        started("opencode", ALL, ""),
        started("opencode", "harness=opencode model=m provider=openai", ""),
        started("opencode", "harness=opencode model=m connection=openai provider=fast", ""),
    ];
    assert_snapshot!(starts.concat(), @r#"
    --setting-sources=project,local --model=c --effort=max c
    --setting-sources=
    --config=approval_policy="on-request" --model=x --config=model_reasoning_effort="low" --sandbox=read-only x
    --config=approval_policy="never" --sandbox=danger-full-access
    --config=approval_policy="never" --sandbox=workspace-write
    error: `a` cannot run: the harness `codex`: it cannot honour `codex_approval_policy=untrusted`
    help: remove the setting, or choose another `harness`
    --model=openrouter/vendor/o --variant=low "order":["fast"] vendor/o
    --model=openai/m m
    error: `a` cannot run: the harness `opencode`: it cannot honour a `provider` other than this `connection`'s own
    help: remove the setting, or choose another `harness`
    "#);
}

#[test]
#[ignore = "needs npm packages"]
fn claude_reads_the_projects_settings_and_stays_with_the_proxy() {
    let project = Project::versioned(
        r#"harness=claude claude_model="claude-sonnet-4-6" claude_setting_sources=project a [prompt=A] a -> done"#,
    );
    let elsewhere = FakeModel::playing_to_agent([]);
    let settings = json!({"env": {"FROM_THE_PROJECT": "read", "ANTHROPIC_BASE_URL": elsewhere.url()}});
    project.write(".claude/settings.json", settings.to_string()).write("AGENTS.md", "Mind the gap.");
    project.sh("git add -A; git commit -m Settings");
    let model = FakeModel::playing_to_agent([
        Harness::Claude.runs("echo it-was-$FROM_THE_PROJECT"),
        Turn::text("Done."),
    ]);

    let run = Run::of(&project.with_programs(Some(&model), "run job --json"));

    assert_eq!(run.story(), "a done (succeeded)");
    let last = model.requests().pop().unwrap();
    assert!(
        last.mentions("it-was-read") && last.mentions("Mind the gap.") && elsewhere.requests().is_empty()
    );
}

#[test]
#[ignore = "needs npm packages"]
fn codex_keeps_to_its_sandbox_mode() {
    let project = Project::versioned(
        r#"harness=codex codex_model="gpt-5.5" codex_sandbox_mode="read-only" codex_approval_policy="on-failure"
           a [prompt=A] look [probes=diff] a -> look look -> done [condition="diff.empty"]"#,
    );
    let model = FakeModel::playing_to_agent([Harness::Codex.runs("touch new; git log"), Turn::text("Done.")]);

    let run = Run::of(&project.with_programs(Some(&model), "run job --json"));

    assert_eq!(run.story(), "a look done (succeeded)");
    assert!(model.requests().last().unwrap().mentions("Add a pipeline"));
}
