"""The journal's formats. The module `mNNN_name` makes format NNN from the one before it.

Each has `migrate(db, home)`, which runs inside a transaction and must not end it. `home` is the
host's home, or None if the journal is new and so has nothing to look up there.
"""
