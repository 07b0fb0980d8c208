"""CPT, the paper's backbone, under its published tensor names and without its remote code.

It is a BERT for an encoder and BART's decoder, with one table of embeddings. Its configuration calls it a BART, so only
its tensors give it away. This holds the weights; `Network` does the arithmetic.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import nn
from transformers import BertConfig, BertModel
from transformers.models.bart.modeling_bart import BartDecoder, BartPreTrainedModel

from drkqg.model.hub import PICKLED_WEIGHTS

_WORDS = "model.encoder.embeddings.word_embeddings.weight"


class Cpt(BartPreTrainedModel):
    _no_split_modules = ["BertLayer", "BartDecoderLayer"]  # noqa: RUF012
    _keys_to_ignore_on_load_missing = ["final_logits_bias"]  # noqa: RUF012
    _tied_weights_keys = dict.fromkeys(
        ["model.shared.weight", "model.decoder.embed_tokens.weight", "lm_head.weight"], _WORDS
    )

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        bert = BertConfig(
            vocab_size=config.vocab_size,
            hidden_size=config.d_model,
            num_hidden_layers=config.encoder_layers,
            num_attention_heads=config.encoder_attention_heads,
            intermediate_size=config.encoder_ffn_dim,
            max_position_embeddings=config.max_position_embeddings,
        )
        self.model = nn.ModuleDict(
            {
                "encoder": BertModel(bert, add_pooling_layer=False),
                "shared": nn.Embedding(config.vocab_size, config.d_model),
                "decoder": BartDecoder(config),
            }
        )
        self.lm_head = nn.Linear(config.d_model, config.vocab_size, bias=False)
        self.final_logits_bias = nn.Buffer(torch.zeros(1, config.vocab_size))
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module is self and not getattr(self.final_logits_bias, "_is_hf_initialized", False):
            self.final_logits_bias.zero_()


def holds_cpt(folder: Path) -> bool:
    if shards := list(folder.glob("*.safetensors")):
        names = [name for shard in shards for name in safe_open(shard, "pt").keys()]  # noqa: SIM118
    else:
        names = list(torch.load(folder / PICKLED_WEIGHTS, map_location="meta", weights_only=True))
    return any("encoder.encoder.layer." in name for name in names)
