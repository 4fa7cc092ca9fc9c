"""The official Magic Context runtime, through the bridge. It decides; we translate."""
