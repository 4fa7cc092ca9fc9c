"""One Hermes home, read without Hermes."""
