"""Coverage-guided fuzzing with atheris: `python -m tools.fuzz TARGET [libFuzzer flags]`."""
