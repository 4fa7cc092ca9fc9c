"""Find credentials in text, and mask them."""

from .redaction import credential_in, mask, mask_values, redact, secrets_in
from .values import MASK

__all__ = ["MASK", "credential_in", "mask", "mask_values", "redact", "secrets_in"]
