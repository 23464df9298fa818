"""Synthetic programs that react to their link as the games' wire references describe.

Whatever a reference leaves open is marked "Assumption". Where that is a figure, the seed often
draws it, so that no analysis can come to depend on one value.
"""
