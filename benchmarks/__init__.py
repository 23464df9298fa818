"""Speed and memory, measured on whole processes. docs/performance.md has the figures."""
