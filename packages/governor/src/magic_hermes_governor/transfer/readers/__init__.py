"""One module for each format that history is read from."""
