"""The public names and signatures are those on record, so that a break cannot pass unseen."""

import pytest

import public_surface


@pytest.mark.parametrize("name", public_surface.SURFACES)
def test_the_surface_is_as_recorded(name):
    record = public_surface.RECORDS / f"{name}.txt"
    recorded = set(record.read_text(encoding="utf-8").splitlines())
    present = set(public_surface.lines(name))
    assert not sorted(recorded - present), "these are gone or changed, and users may rely on them"
    assert not sorted(present - recorded), "these are new: record them with `make surface`"
