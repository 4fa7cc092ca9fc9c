"""`magic-hermes install` and `uninstall`. Nothing here imports Hermes into this process."""
