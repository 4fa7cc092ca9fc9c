"""Search by meaning. Only this folder needs the `semantic` extra, and it is imported on demand."""
