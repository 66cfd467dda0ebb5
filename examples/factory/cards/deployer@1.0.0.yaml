id: deployer
version: 1.0.0
name: Commit
type: shell-tool
phase: deployment
action: Commit the work.
spec: Commit all of the changes, with the goal as the commit's message.
params:
  tool_command: git add -A && { git diff --cached --quiet || git commit -m "$goal"; }
dependencies: [tester]
inputs:
  - name: approval
    type: report
outputs: []
