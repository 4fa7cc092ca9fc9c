"""Find Node and Magic Context, and run it in a sidecar."""
