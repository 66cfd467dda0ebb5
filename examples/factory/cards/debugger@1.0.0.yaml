id: debugger
version: 1.0.0
name: Debug
type: agent
phase: debugging
action: Fix what the tester found.
spec: Find the cause of each failure in the evidence, and fix it with as small a change as you can.
params:
  max_iterations: 3
dependencies: [tester]
inputs:
  - name: evidence
    type: report
outputs:
  - name: patch
    type: code
