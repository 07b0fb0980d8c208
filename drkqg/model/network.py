"""One module of the paper: the frozen backbone, its adapters and its mechanisms. This is the only definition.

`read` encodes a prompt once, and `step` decodes any number of tokens against it. Training takes one long step, plain
decoding takes many short ones, and the fast path is an export of the two.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from drkqg.errors import DrkqgError
from drkqg.model.config import ModuleConfig
from drkqg.model.knowledge_attention import KnowledgeAttention
from drkqg.model.layers import MASKED, Adapted, Attention, FeedForward, KeysValues, PositionBias
from drkqg.model.pointer import Pointer
from drkqg.model.time_aware import TurnBias, TurnProduct
from drkqg.model.tokens import PAD


class Inputs(NamedTuple):
    context: Tensor  # [batch, keys]: X for the query module, [K; X] for the response module
    ages: Tensor  # [batch, keys]
    knowledge: Tensor  # [batch, knowledge keys]: K


class Step(NamedTuple):
    probabilities: Tensor  # [batch, steps, vocabulary]
    attention: Tensor  # [batch, steps, keys]: over the context, the mean of all layers and heads
    cache: list[KeysValues]


Memory = list[tuple[Tensor, ...]]  # For each decoder layer: the context's keys and values, then the knowledge's.


def _padding(tokens: Tensor) -> Tensor:
    return (tokens == PAD)[:, None, None, :] * MASKED


class EncoderLayer(nn.Module):
    def __init__(self, block: Any, rank: int) -> None:
        super().__init__()
        attention, feed_forward = block.layer
        self.attention = Attention(attention.layer_norm, attention.SelfAttention, rank)
        self.feed_forward = FeedForward(feed_forward, rank)

    def forward(self, hidden: Tensor, bias: Tensor) -> Tensor:
        return self.feed_forward(self.attention(hidden, bias)[0])


class DecoderLayer(nn.Module):
    """Equation 4 in the query module, and equation 9 in the response module."""

    def __init__(self, block: Any, config: ModuleConfig) -> None:
        super().__init__()
        own, cross, feed_forward = block.layer
        heads, width = own.SelfAttention.n_heads, own.SelfAttention.d_model
        self.attention = Attention(own.layer_norm, own.SelfAttention, config.rank)
        self.knowledge = KnowledgeAttention(width) if config.knowledge_attention else None
        self.context = Attention(cross.layer_norm, cross.EncDecAttention, config.rank)
        self.time_aware = {"off": None, "product": TurnProduct(), "bias": TurnBias(heads)}[config.time_aware]
        self.feed_forward = FeedForward(feed_forward, config.rank)

    def forward(
        self,
        hidden: Tensor,
        bias: Tensor,
        past: KeysValues | None,
        memory: Sequence[Tensor],
        ages: Tensor,
        paddings: tuple[Tensor, Tensor],
    ) -> tuple[Tensor, Tensor, KeysValues]:
        keys, values, *knowledge = memory
        hidden, cache = self.attention(hidden, bias, past)
        if self.knowledge:
            hidden = self.knowledge(hidden, *knowledge, paddings[1])
        scores = self.context.score(self.context.norm(hidden).to(hidden), keys)
        if self.time_aware:
            scores = self.time_aware(scores, ages)
        weights = (scores + paddings[0]).softmax(-1)
        return self.feed_forward(hidden + self.context.gather(weights, values)), weights, cache


class Network(nn.Module):
    def __init__(self, backbone: Any, config: ModuleConfig) -> None:
        super().__init__()
        if backbone.config.model_type != "t5" or backbone.config.feed_forward_proj != "gated-gelu":
            raise DrkqgError(f"The backbone must be a Flan-T5 or T5 v1.1, which {backbone.name_or_path} is not.")
        encoder, decoder = backbone.encoder, backbone.decoder
        self.config = config
        self.device = torch.device("cpu") if backbone.device.type == "meta" else backbone.device
        self.embed = encoder.embed_tokens
        self.encoder_bias = PositionBias(encoder.block[0].layer[0].SelfAttention, self.device)
        self.encoder = nn.ModuleList(
            EncoderLayer(block, config.rank if depth >= config.frozen_encoder_layers else 0)
            for depth, block in enumerate(encoder.block)
        )
        self.encoder_norm = encoder.final_layer_norm
        self.decoder_bias = PositionBias(decoder.block[0].layer[0].SelfAttention, self.device)
        self.decoder = nn.ModuleList(DecoderLayer(block, config) for block in decoder.block)
        self.decoder_norm = decoder.final_layer_norm
        self.head = Adapted(backbone.lm_head, rank=0)
        self.pointer = Pointer(backbone.config.d_model) if config.pointer else None
        # Only the new parts are moved: the device map has placed the backbone.
        for parameter in self.trainable().values():
            parameter.data = parameter.data.to(self.device)

    def trainable(self) -> dict[str, nn.Parameter]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}

    def encode(self, tokens: Tensor, layers: int | None = None) -> Tensor:
        hidden = self.embed(tokens)
        bias = self.encoder_bias(0, tokens.shape[1]) + _padding(tokens).to(hidden)
        for layer in islice(self.encoder, layers):
            hidden = layer(hidden, bias)
        return self.encoder_norm(hidden).to(hidden)

    def read(self, inputs: Inputs) -> Memory:
        """Equations 1, 5 and 6, and the keys and values that each decoder layer takes from them."""
        layers: Any = self.decoder
        context = self.encode(inputs.context)
        memory: Memory = [layer.context.keys_values(context) for layer in layers]
        if not self.config.knowledge_attention:
            return memory
        knowledge = self.encode(inputs.knowledge, self.config.knowledge_layers)
        return [(*own, *layer.knowledge.keys_values(knowledge)) for own, layer in zip(memory, layers, strict=True)]

    def step(self, tokens: Tensor, inputs: Inputs, memory: Memory, cache: Sequence[KeysValues] = ()) -> Step:
        """The next token's distribution after each of `tokens`, which follow those in `cache`."""
        hidden = self.embed(tokens)
        bias = self.decoder_bias(cache[0][0].shape[2] if cache else 0, tokens.shape[1])
        paddings = _padding(inputs.context).to(hidden), _padding(inputs.knowledge)
        attentions, new_cache = [], []
        for depth, layer in enumerate(self.decoder):
            past = cache[depth] if cache else None
            hidden, weights, layer_cache = layer(hidden, bias, past, memory[depth], inputs.ages, paddings)
            attentions.append(weights)
            new_cache.append(layer_cache)
        hidden = self.decoder_norm(hidden).to(hidden)
        attention = torch.cat(attentions, 1).float().mean(1)
        probabilities = self.head(hidden).float().softmax(-1)  # Equation 10
        if self.pointer:
            probabilities = self.pointer(hidden, probabilities, attention, inputs.context)
        return Step(probabilities, attention, new_cache)
