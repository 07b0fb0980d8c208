import shutil

import pytest
import torch
from transformers import T5Config, T5ForConditionalGeneration

from drkqg.model.backbone import load_backbone
from drkqg.model.config import ModelConfig
from drkqg.model.hub import fetch
from drkqg.model.network import Network
from drkqg.model.tokens import Vocabulary
from tests.model import tiny


@pytest.fixture(scope="session")
def vocabulary():
    return Vocabulary(fetch(ModelConfig().backbone))


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """The folder of a small random T5 with the real vocabulary."""
    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    config = T5Config(d_model=32, d_kv=8, d_ff=48, num_layers=2, num_heads=4, feed_forward_proj="gated-gelu")
    config.decoder_start_token_id = 0
    model = T5ForConditionalGeneration(config)
    torch.nn.init.normal_(model.shared.weight, std=0.3)
    model.save_pretrained(folder)
    shutil.copy(fetch(ModelConfig().backbone) / "tokenizer.json", folder)
    return folder


@pytest.fixture(scope="session")
def tiny_bart(tmp_path_factory):
    return tiny.write_bart(tmp_path_factory.mktemp("bart"))


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return tiny.write_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def tiny_cpt(tmp_path_factory):
    return tiny.write_cpt(tmp_path_factory.mktemp("cpt"))


@pytest.fixture
def shaken(tiny_backbone):
    """Builds a tiny module whose added parts are random, where a new one's would do nothing."""

    def build(config):
        torch.manual_seed(1)
        network = Network(load_backbone(str(tiny_backbone), device_map="cpu"), config)
        for parameter in network.trainable().values():
            torch.nn.init.normal_(parameter, std=0.2)
        return network.requires_grad_(False)

    return build
