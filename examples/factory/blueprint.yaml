title: Factory
summary: Add a --version flag to this project's program.
