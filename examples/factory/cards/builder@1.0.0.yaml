id: builder
version: 1.0.0
name: Build
type: agent
phase: implementation
action: Write the code.
spec: Change the code so that it meets the goal, and say which files you changed.
cannot: [acceptance-criteria]
inputs: []
outputs:
  - name: build
    type: code
