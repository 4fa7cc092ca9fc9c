"""Keep: the record of every conversation of one profile."""
