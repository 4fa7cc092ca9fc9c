from ..install.fixtures import quick_hermes, registry, with_node, world

__all__ = ["quick_hermes", "registry", "with_node", "world"]
