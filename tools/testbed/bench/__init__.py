"""The benchmark: engines side by side, and our own cost. See docs/internals/benchmarks.md."""
