"""Every command: the function that fills its parser and sets `run`, and one line of help."""

COMMANDS = {
    "install": ("magic_hermes.install.command:configure_install", "Set magic-hermes up in Hermes"),
    "uninstall": (
        "magic_hermes.install.command:configure_uninstall",
        "Take magic-hermes out of Hermes, and keep all data",
    ),
    "db": ("magic_hermes_store.cli:configure_db", "Inspect, migrate and back up the shared store"),
    "guard": (
        "magic_hermes_store.cli:configure_guard",
        "Manage the historian classification guard",
    ),
    "provenance": ("magic_hermes_provenance.cli:configure", "Check or repair a checkout's origin"),
}
