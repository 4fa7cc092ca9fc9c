"""Publish and deploy magic-hermes, and follow Magic Context releases."""
