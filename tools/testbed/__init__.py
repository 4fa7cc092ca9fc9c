"""Real Hermes against a scripted provider: the demo, the benchmark and the end-to-end tests."""
