"""The benchmark: engines side by side, and what the plugin itself costs. See docs/benchmarks.md."""
