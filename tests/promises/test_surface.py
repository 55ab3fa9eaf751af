"""A program written against a release keeps working in every later one."""

import pytest

from promises import surface

pytestmark = pytest.mark.torch  # every plugin has to be installed


@pytest.fixture(scope="module")
def current():
    return surface.current()


def test_nothing_that_was_promised_is_gone(current):
    assert sorted(surface.pinned() - current) == []


def test_whatever_is_public_is_pinned(current):
    assert sorted(current - surface.pinned()) == [], "run `python tests/promises/surface.py`"


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda a, b=1, *, c=2, d=3: 0, False),
        (lambda a, b=1: 0, True),
        (lambda a, renamed=1, *, c=2: 0, True),
        (lambda a, *, b=1, c=2: 0, True),
        (lambda a, b, *, c=2: 0, True),
        (lambda a, b=1, *, c=2, d: 0, True),
    ],
)
def test_a_change_that_would_break_a_call_loses_a_fact(changed, breaks):
    released = set(surface.signature_facts("f", lambda a, b=1, *, c=2: 0))
    assert bool(released - set(surface.signature_facts("f", changed))) == breaks
