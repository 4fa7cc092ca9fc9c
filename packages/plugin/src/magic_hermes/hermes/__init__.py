"""All that depends on the Hermes release or the wire format. Past here there is one model."""
