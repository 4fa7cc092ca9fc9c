"""Inspect, migrate, back up and guard the shared Magic Context store."""
