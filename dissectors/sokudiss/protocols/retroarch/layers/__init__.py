"""The messages of RetroArch netplay. A class whose name ends in V4 is protocol 4's form."""

from sokudiss.layout import by_class_name, layouts_in
from sokudiss.protocols.retroarch.layers import commands, discovery, inputs, opening, states

LAYOUTS = layouts_in(opening, commands, inputs, states, discovery)
globals().update(by_class_name(LAYOUTS))
