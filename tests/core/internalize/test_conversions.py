import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import inward
from inward import internalize
from inward.internalize import Conversion
from support import edit_json, flip_byte


@pytest.fixture
def weights(tmp_path):
    (path := tmp_path / "weights").write_text("numbers")
    return path


@pytest.fixture
def converted(kernel, weights):
    """Makes a conversion. `made` counts how often one had to be written."""

    def write(path):
        make.made += 1
        path.write_text(weights.read_text().upper())

    def make(model_id="one", convert=write, **recipe):
        model = inward.Model("m", id=model_id, path=weights, files=(weights,))
        return Conversion(kernel, model, recipe, convert)

    make.made = 0
    return make


def use(conversion):
    with conversion:
        return conversion.verify(), conversion.path.read_text()


def test_it_is_made_once_for_each_model_and_recipe(converted):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(use, [converted() for _ in range(4)])) == {(True, "NUMBERS")}
    assert converted.made == 1
    use(converted("another")), use(converted(bits=4))
    assert converted.made == 3


@pytest.mark.parametrize("damage", [flip_byte, lambda path: os.truncate(path, 2)])
def test_damage_is_found_at_the_next_use_and_mended(converted, damage):
    use(conversion := converted())
    damage(conversion.path)
    assert [use(converted()), use(converted())] == [(False, "NUMBERS"), (True, "NUMBERS")]


def test_a_model_that_changes_meanwhile_leaves_nothing(converted, weights):
    conversion = converted(convert=lambda path: (path.touch(), weights.write_text("others!!")))
    with pytest.raises(inward.InwardError, match="changed while it was in use"):
        use(conversion)
    assert (conversion.exists, list(conversion.path.parent.iterdir())) == (False, [])


def test_gc_counts_it_and_takes_it_only_when_it_is_idle_and_room_is_wanted(kernel, converted):
    with converted() as conversion:
        assert internalize.gc(kernel, max_size=0).removed == ()
    assert internalize.gc(kernel).kept_bytes > len("NUMBERS")
    [planned] = internalize.gc(kernel, max_size=0, dry_run=True).removed
    assert (planned.model, planned.reason, conversion.exists) == ("m", "least-recently-used", True)
    assert internalize.gc(kernel, max_size=0).removed == (planned,)
    assert not conversion.path.parent.exists()


def test_gc_takes_that_of_a_former_model_but_none_of_a_later_release(kernel, converted, weights):
    use(converted()), use(later := converted(bits=4))
    edit_json(later.path.with_name("conversion.json"), schema_version=2)
    weights.unlink()
    assert [removal.reason for removal in internalize.gc(kernel).removed] == ["superseded"]
    assert later.path.exists()


def test_gc_leaves_one_that_is_being_made(kernel, converted):
    found = []

    def convert(path):
        path.touch()
        collector = threading.Thread(target=lambda: found.append(internalize.gc(kernel).removed))
        collector.start()
        collector.join()

    assert (use(converted(convert=convert))[0], found) == (True, [()])
