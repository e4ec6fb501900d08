"""The file names that stand in for a pattern's, and the paths that `--map` takes."""

import fnmatch
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpucases import TpucasesError
from tpucases.in_env.rehearsal.stand_ins.files import count_in, is_of_data, names_for
from tpucases.rehearsal.request import parse_maps, resolved_maps

PARTS = st.sampled_from(["train", "val", "07", "-", "_", "*", "?", "???", "[0-9]", "[!x]", "/", "-of-"])


@given(st.lists(PARTS, max_size=8), st.sampled_from(["", ".tfrec", ".jpg", ".tfrecord*"]))
def test_every_name_matches_its_pattern(parts, ending):
    pattern = f"gs://bucket/{''.join(parts)}{ending}"
    names = names_for(pattern)
    assert names
    assert fnmatch.filter(names, pattern) == names


@pytest.mark.parametrize(
    ("pattern", "files", "records"),
    [("gs://b/train/*.tfrec", 16, 2048), ("gs://b/test*", 4, 512), ("/data/train03*.tfrec", 1, 128)],
)
def test_a_name_states_the_count_that_its_file_holds(pattern, files, records):
    names = names_for(pattern)
    stated = [int(re.search(r"-([0-9]*)\.", name)[1]) for name in names]
    assert (len(names), sum(stated), list(map(count_in, names))) == (files, records, stated)


def test_a_search_for_checkpoints_finds_none():
    patterns = ["gs://b/ckpt/*", "out/*.h5", "run/checkpoint_*", "gs://models/data/train/*", "gs://b/model/*.tfrec"]
    assert list(map(is_of_data, patterns)) == [False, False, False, True, True]


def test_a_map_is_read_as_the_script_writes_its_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a=b").mkdir()
    maps = resolved_maps(parse_maps(["gs://b/year=2024/=a=b", "../input=a=b"]), tmp_path / "notebooks")
    assert maps == dict.fromkeys(["gs://b/year=2024", str(tmp_path / "input")], str(tmp_path / "a=b"))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["gs://b"], "is not PREFIX=FOLDER"),
        (["gs://b="], "is not PREFIX=FOLDER"),
        (["gs://b=nowhere"], "there is no .*nowhere"),
        (["gs://b=.", "gs://b=.."], "twice"),
        (["https://example.org=."], "cannot serve"),
        (["..=."], "cannot serve"),
    ],
)
def test_a_map_that_cannot_be_served(tmp_path, options, said):
    with pytest.raises(TpucasesError, match=said):
        resolved_maps(parse_maps(options), tmp_path)
