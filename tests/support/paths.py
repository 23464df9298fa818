"""Where test data lives."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "sample_captures"
SHARED = ROOT.parent / "shared"


def shared(relative):
    """A file of third-party data, which is kept outside the project."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is not here")
    return path


def shared_files(pattern):
    """For parametrize: the matching files, or one skipped case that says why there are none."""
    skip = pytest.mark.skip(reason=f"../shared/{pattern} is not here")
    paths = sorted(SHARED.glob(pattern))
    found = [pytest.param(path, id=path.name, marks=pytest.mark.sweep) for path in paths]
    return found or [pytest.param(None, marks=skip)]
