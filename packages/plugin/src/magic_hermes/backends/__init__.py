"""What decides the content of a request: Magic Context, or the embedded backend."""
