"""A process that starts a command with a child that hangs, and then ends in the way it is told."""

import os
import sys
import threading

from support import Chat, ScriptedHost, hang

from magic_hermes_bridge import find_runtime, shared_pool

root, project, command, arguments = sys.argv[1:]
started = threading.Event()
chat = Chat(find_runtime(root), project, host=ScriptedHost(lambda r: started.set() or hang(r)))
chat.turns(8)
threading.Thread(target=chat.command, args=(command, arguments), daemon=True).start()
started.wait()
print(*shared_pool().pids(), flush=True)
if input() == "os._exit":
    os._exit(0)
