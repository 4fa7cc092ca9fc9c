name: magic-hermes
version: 0.4.0
description: One conversation that never fills up and never forgets
