"""Every command: the function that fills its parser and sets `run`, and one line of help."""

COMMANDS = {
    "install": ("magic_hermes.cli.install:configure_install", "Set magic-hermes up in Hermes"),
    "uninstall": (
        "magic_hermes.cli.install:configure_uninstall",
        "Take magic-hermes out of Hermes, and keep all data",
    ),
    "doctor": (
        "magic_hermes.cli.doctor:configure_doctor",
        "Check the set-up, and name each fix",
    ),
    "certify": (
        "magic_hermes_bridge:configure_certify",
        "Test a copy of Magic Context, and accept it",
    ),
    "dream": ("magic_hermes.cli.dream:configure", "Run Magic Context's Dreamer for this project"),
    "status": ("magic_hermes.cli.status:configure_status", "Show how a conversation stands"),
    "sessions": ("magic_hermes.cli.status:configure_sessions", "List the conversations"),
    "receipts": ("magic_hermes.cli.status:configure_receipts", "List a conversation's folds"),
    "recap": ("magic_hermes.cli.recap:configure_recap", "Show what happened, by day and project"),
    "handoff": ("magic_hermes.cli.recap:configure_handoff", "Write a brief to go on from"),
    "search": ("magic_hermes.cli.search:configure_search", "Search memories and conversations"),
    "index": ("magic_hermes.cli.index:configure", "Make search's vectors now"),
    "expand": ("magic_hermes.cli.search:configure_expand", "Print all that a ref names"),
    "remember": ("magic_hermes.cli.memory:configure_remember", "Save a memory in this scope"),
    "forget": ("magic_hermes.cli.memory:configure_forget", "Withdraw a memory from this scope"),
    "memories": ("magic_hermes.cli.memory:configure_memories", "List this scope's memories"),
    "learn": ("magic_hermes.cli.lessons:configure_learn", "Have a model propose lessons"),
    "review": ("magic_hermes.cli.lessons:configure_review", "Accept, edit or reject lessons"),
    "scope": ("magic_hermes.cli.scopes:configure", "Show or choose whose memory this folder uses"),
    "import": ("magic_hermes.cli.import_:configure", "Bring earlier history in"),
    "export": ("magic_hermes.cli.export:configure", "Write history as JSON Lines"),
    "prune": (
        "magic_hermes.cli.prune:configure",
        "Erase conversations, free the space",
    ),
    "erase": ("magic_hermes.cli.erase:configure", "Erase a text or a message from every copy"),
    "repair": ("magic_hermes.cli.repair:configure", "Mend a damaged journal"),
    "replay": ("magic_hermes.cli.replay:configure", "Compare engines on your own history"),
    "mcp": ("magic_hermes.cli.mcp:configure", "Serve this folder's memory to other agents"),
    "report": ("magic_hermes.cli.report:configure", "Draw a conversation as an HTML page"),
    "db": ("magic_hermes_store.cli:configure_db", "Inspect, migrate and back up the shared store"),
    "guard": (
        "magic_hermes_store.cli:configure_guard",
        "Manage the historian classification guard",
    ),
    "provenance": ("magic_hermes_provenance.cli:configure", "Check or repair a checkout's origin"),
}
