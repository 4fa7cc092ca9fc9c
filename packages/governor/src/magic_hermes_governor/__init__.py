"""Keep, fit and recall a conversation without a model.

This wheel serves the `magic-hermes` plugin of the same version; its Python API is not public.
"""
