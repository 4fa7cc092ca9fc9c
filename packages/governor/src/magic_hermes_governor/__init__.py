"""Keep, fit and recall a conversation without a model."""
