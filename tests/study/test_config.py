import re
from pathlib import Path

import pytest

from drkqg.errors import DrkqgError
from drkqg.study.config import read_config


def test_the_default_is_the_papers_protocol():
    config = read_config("default")
    assert (len(config.topics), config.sessions_per_topic, config.turns, len(config.systems)) == (30, 1, 7, 1)


def test_a_file_saved_on_windows_overrides_only_what_it_names(tmp_path):
    path = tmp_path / "pilot.toml"
    path.write_bytes('turns = 3\r\ntopics = ["Dvořák"]\r\n'.encode("utf-8-sig"))
    changes = {"name": "pilot", "turns": 3, "topics": ["Dvořák"]}
    assert read_config(str(path)) == read_config("default").model_copy(update=changes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"turns = 0", "turns: .*greater than 0"),
        (b"trns = 3", "trns: no such setting"),
        (b"turns = ", "not valid TOML"),
        (b"compare = true", "two systems"),
        (b'topics = ["a", "a"]', "topics must all differ"),
        (b'[[systems]]\nmodel = "echo"', "systems: number 1: name"),
        (b'checks = [{message="a", title="a", passage="a", reply="a", expect={fun=1}}]', "expect: it takes scores"),
        ('topics = ["é"]'.encode("utf-16"), "not UTF-8"),
        (b"\n", "sets nothing"),
        (None, "cannot be read"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, cause):
    path = tmp_path / "study.toml"
    if content:
        path.write_bytes(content)
    with pytest.raises(DrkqgError, match=cause):
        read_config(str(path))


def test_the_examples_in_the_docs_are_valid(tmp_path):
    docs = "".join(page.read_text() for page in (Path(__file__).parents[2] / "docs").glob("stud*.md"))
    examples = re.findall(r"```toml\n(.*?)```", docs, re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "example.toml").write_text(example)
        read_config(str(tmp_path / "example.toml"))
