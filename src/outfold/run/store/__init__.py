"""Finished fits, kept under keys that change with everything that could change them."""

from outfold.run.store.places import checkpoint

__all__ = ["checkpoint"]
