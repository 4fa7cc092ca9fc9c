"""What happened in a conversation: what was said and replied, and what was run and changed."""
