"""Find credentials in text, and mask them."""

from .redaction import mask, mask_values, secrets_in

__all__ = ["mask", "mask_values", "secrets_in"]
