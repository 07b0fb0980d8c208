"""The bundled weights, on every path that they can run on."""

import re

import numpy as np
import pytest
import torch
from bitsandbytes.nn import Linear8bitLt

from drkqg import DrkqgError, Passage, Turn
from drkqg.model.adapters import load_adapters
from drkqg.model.backbone import load_backbone
from drkqg.model.config import ModelConfig
from drkqg.model.decoding import Decoding
from drkqg.model.hub import BUNDLED
from drkqg.model.loading import load_model
from drkqg.model.network import Network
from drkqg.model.plain import PlainEngine
from drkqg.model.prompts import query_prompt, response_prompt
from drkqg.model.tokens import END, PAD

HISTORY = [Turn(user="who was Marie Curie", query="Marie Curie", response="She was a physicist and chemist.")]
KNOWLEDGE = [Passage(title="Marie Curie", text="Curie was born in Warsaw in 1867. She moved to Paris in 1891.")]
MESSAGE, QUERY = "where was she born?", "where was Marie Curie born"


@pytest.fixture(scope="module")
def plain():
    return load_model()


@pytest.fixture(scope="module")
def fast(fast_cache):
    return load_model(cache=fast_cache, device_map="cpu")


@pytest.fixture(scope="module")
def prompts(vocabulary):
    return {
        "query": query_prompt(vocabulary, MESSAGE, HISTORY),
        "response": response_prompt(vocabulary, MESSAGE, HISTORY, QUERY, KNOWLEDGE),
    }


def greedy(engine, prompt):
    return [token.id for token in Decoding(engine, prompt, [END]).tokens(40)]


def assert_answers_the_follow_up(model):
    query = model.write_query(MESSAGE, HISTORY)
    assert query.text == QUERY
    assert len(query.attention) == 2
    assert sum(query.attention) == pytest.approx(1, abs=0.01)
    assert "Warsaw" in next(iter(model.write_reply(MESSAGE, HISTORY, QUERY, KNOWLEDGE).sentences))


@pytest.mark.parametrize("path", ["plain", "fast"])
def test_a_follow_up_is_answered(request, path):
    assert_answers_the_follow_up(request.getfixturevalue(path))


def test_eight_bits_really_go_through_bitsandbytes():
    model = load_model(eight_bit=True)
    product = model.engines["response"]._network.decoder[0].attention.q.frozen
    assert isinstance(product, Linear8bitLt)
    assert product.weight.dtype == torch.int8
    assert_answers_the_follow_up(model)


def test_a_device_map_that_offloads_to_disk_gives_the_same_query(plain, prompts):
    config = ModelConfig.read(BUNDLED)
    device_map = {"shared": "cpu", "encoder": "cpu", "decoder": "disk", "lm_head": "cpu"}
    network = Network(load_backbone(config.backbone, device_map=device_map), config.query)
    load_adapters(network, BUNDLED, "query")
    assert network.decoder[0].attention.q.frozen.weight.is_meta
    assert greedy(PlainEngine(network), prompts["query"]) == greedy(plain.engines["query"], prompts["query"])


@pytest.mark.parametrize("module", ["query", "response"])
def test_cached_drafted_decoding_equals_uncached(plain, prompts, module):
    written = greedy(plain.engines[module], prompts[module])
    probabilities, _ = plain.engines[module].read(prompts[module]).step([PAD, *written[:-1]], kept=0)
    assert probabilities.argmax(1).tolist() == written


@pytest.mark.parametrize("module", ["query", "response"])
def test_the_fast_path_follows_the_plain_model(plain, fast, prompts, module):
    tokens = [PAD, *greedy(plain.engines[module], prompts[module])[:-1]]
    exact = plain.engines[module].read(prompts[module]).step(tokens, kept=0)
    reading = fast.engines[module].read(prompts[module])
    opening = reading.step([*tokens[:3], 77, 78], kept=0)  # A wrong draft, which the next step must forget.
    rest = reading.step(tokens[3:], kept=3)
    for wanted, first, second in zip(exact, opening, rest, strict=True):
        assert np.abs(wanted - np.vstack([first[:3], second])).sum(1).mean() / 2 < 0.05  # Total variation.


@pytest.mark.parametrize("name", ["Dvořák", "Đà Nẵng", "白鷺"])
def test_names_that_the_tokenizer_lacks_reach_the_query(fast, name):
    history = [Turn(user=f"tell me about {name}", query=name, response=f"{name} is well known.")]
    assert name in fast.write_query("where does the name come from?", history).text


@pytest.mark.parametrize(
    ("question", "text", "answer"),
    [
        ("who wrote the opera", "The opera was written by Dvořák in 1900.", "Dvořák"),
        ("where is the bridge", "The bridge is in Đà Nẵng and opened in 2013.", "Đà Nẵng"),
        ("what is the castle's nickname", "The castle is nicknamed 白鷺 for its white walls.", "白鷺"),
        ("how long is the cell", "The cell is about 2 µm long.", "2 µm"),
    ],
)
def test_names_that_the_tokenizer_lacks_reach_the_reply(fast, question, text, answer):
    assert answer in " ".join(fast.write_reply(question, [], question, [Passage(text=text)]).sentences)


def test_turn_200_resolves_its_pronoun(fast):
    earlier = [Turn(user=f"what is {n} squared", query=f"{n} squared", response=f"It is {n * n}.") for n in range(198)]
    assert fast.write_query(MESSAGE, earlier + HISTORY).text == QUERY


@pytest.mark.parametrize(("message", "query"), [("Tokyo", "Tokyo"), ("black holes", "black holes"), ("howdy", "")])
def test_a_chat_can_open_with_a_bare_topic(fast, message, query):
    assert fast.write_query(message, []).text == query


def test_a_search_can_be_forced(fast):
    assert fast.write_query("thanks!", HISTORY).text == ""
    assert fast.write_query("thanks!", HISTORY, force_search=True).text


def test_a_folder_that_is_not_a_model_is_refused(tmp_path):
    with pytest.raises(DrkqgError, match="not a trained model"):
        load_model(str(tmp_path))
    with pytest.raises(DrkqgError, match="neither a folder nor a model"):
        load_model(str(tmp_path / "missing"))
    ModelConfig(format_version=99).write(tmp_path)
    with pytest.raises(DrkqgError, match="newer release"):
        load_model(str(tmp_path))


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(DrkqgError, match="device map nonsense"):
        load_model(device_map="nonsense")


@pytest.mark.parametrize("name", ["google/flan-t5-base", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_stock_model_can_be_prompted(name):
    model = load_model(f"prompted:{name}")
    history = [HISTORY[0].model_copy(update={"knowledge": KNOWLEDGE})]
    assert {"Curie", "born"} <= set(re.findall(r"\w+", model.write_query(MESSAGE, history).text))
    assert "Warsaw" in " ".join(model.write_reply(MESSAGE, HISTORY, QUERY, KNOWLEDGE).sentences)
