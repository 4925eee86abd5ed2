"""What the unit tests and nbval share."""

import os
from functools import cache

import pytest
from hypothesis import settings

from posenc import pretrained

settings.register_profile("posenc", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("posenc")


def _need(present, reason):
    """Skip for want of something optional. CI has everything, so there it is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def need():
    return _need


@cache
def _have_real_tables():
    try:
        for name in pretrained.MODELS:
            pretrained.position_table(name, progress=lambda *_: None)
    except pretrained.Unavailable:
        return False
    return True


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.path.name.startswith("07_") or item.get_closest_marker("real_tables"):
        _need(
            _have_real_tables(), "no network and no cached tables; run `posenc fetch` when online"
        )


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A notebook's cells share one kernel, so `pytest -n` must give each file to one worker."""
    from xdist.scheduler import LoadFileScheduling

    return LoadFileScheduling(config, log)
