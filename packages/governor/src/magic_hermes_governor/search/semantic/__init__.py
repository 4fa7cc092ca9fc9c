"""Search by meaning. Only this folder needs the `semantic` extra, and it is imported on demand."""

import os

# Otherwise importing onnxruntime stores a device id, and reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
