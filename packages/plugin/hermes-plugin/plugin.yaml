# The plugin was here once. Hermes refuses this manifest and prints the value, which says where it is.
name: magic-hermes
manifest_version: "this plugin has moved: end the address with #packages"
