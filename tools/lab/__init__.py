"""Records real RetroArch games under known faults. README.md says how to use it."""
