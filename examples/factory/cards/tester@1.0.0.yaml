id: tester
version: 1.0.0
name: Test
type: validation
phase: testing
action: Hold the code against the criteria.
spec: >-
  Check each criterion by running the code, and change no files. Succeed only if all are met.
  Otherwise say what you ran and what went wrong, without repeating the criteria.
dependencies: [planner, builder, debugger]
inputs:
  - name: criteria
    type: acceptance-criteria
  - name: build
    type: code
outputs:
  - name: findings
    type: report
