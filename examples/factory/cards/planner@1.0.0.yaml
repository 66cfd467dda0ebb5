id: planner
version: 1.0.0
name: Plan
type: agent
phase: planning
action: Write the acceptance criteria.
spec: List what must be true once the goal is met, as checks that someone else can make. Change no files.
inputs: []
outputs:
  - name: criteria
    type: acceptance-criteria
