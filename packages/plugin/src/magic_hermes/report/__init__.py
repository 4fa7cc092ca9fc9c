"""One conversation as a self-contained HTML page."""
