"""`magic-hermes doctor`. It only looks, and it runs with or without Hermes beside it."""
