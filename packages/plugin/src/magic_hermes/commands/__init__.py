"""One definition of each command that the shell and a chat share.

A `CommandSpec` is its options and a function from a `Caller` to a `Result`. The shell, the slash
handler and the MCP server only build the caller and show the result. `table` names them all.
"""
