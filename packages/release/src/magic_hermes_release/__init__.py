"""Publish and deploy magic-hermes, and follow Magic Context releases.

The `magic-hermes-release` command is the whole public surface; every module here is private.
"""

__all__: list[str] = []
