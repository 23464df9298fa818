"""The sokudiss command."""

import gc

# Imports and packets make many objects and almost no cycles, so collections rarely pay.
gc.set_threshold(300_000, 10, 10)
