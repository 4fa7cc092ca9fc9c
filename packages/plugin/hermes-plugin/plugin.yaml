name: magic-hermes
version: 0.1.0
description: One conversation that never fills up and never forgets
