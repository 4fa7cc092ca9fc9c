"""One Hermes Agent conversation that never fills up and never forgets."""
