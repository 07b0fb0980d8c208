"""One module of the paper: the backbone, its adapters and its mechanisms. This is the only definition.

`read` encodes a prompt once, and `step` decodes any number of tokens against it. Training takes one long step, plain
decoding takes many short ones, and the fast path is an export of the two.
"""

from collections.abc import Sequence
from copy import deepcopy
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from drkqg.model.anatomy import LayerParts, dissect
from drkqg.model.config import ModuleConfig
from drkqg.model.knowledge_attention import DohaAttention, KnowledgeAttention
from drkqg.model.layers import MASKED, Attention, AttentionParts, FeedForward, KeysValues, SelfAttention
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
    def __init__(self, parts: LayerParts, rank: int) -> None:
        super().__init__()
        self.attention = SelfAttention(parts.attention, rank)
        self.feed_forward = FeedForward(parts.feed_forward, rank)

    def forward(self, hidden: Tensor, bias: Tensor) -> Tensor:
        return self.feed_forward(self.attention(hidden, bias)[0])


class DecoderLayer(nn.Module):
    """Equation 4 in the query module, and equation 9 in the response module."""

    def __init__(self, parts: LayerParts, config: ModuleConfig) -> None:
        super().__init__()
        rank = config.adapter_rank

        def cross_attention() -> AttentionParts:
            """Weights that are to be trained can serve in one place only."""
            assert parts.cross_attention
            return deepcopy(parts.cross_attention) if config.is_full else parts.cross_attention

        self.attention = SelfAttention(parts.attention, rank)
        self.knowledge: DohaAttention | KnowledgeAttention | None = None
        if config.knowledge_attention == "doha":
            self.knowledge = DohaAttention(cross_attention(), rank)
        elif config.knowledge_attention:
            self.knowledge = KnowledgeAttention(parts.attention.q.in_features)
        self.context = Attention(cross_attention(), rank)
        heads = parts.attention.heads
        self.time_aware = {"off": None, "product": TurnProduct(), "bias": TurnBias(heads)}[config.time_aware]
        self.feed_forward = FeedForward(parts.feed_forward, rank)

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
        scores = self.context.score(self.context.enter(hidden), keys)
        if self.time_aware:
            scores = self.time_aware(scores, ages)
        weights = (scores + paddings[0]).softmax(-1)
        return self.feed_forward(self.context.leave(hidden, self.context.gather(weights, values))), weights, cache


class Network(nn.Module):
    """With adapters, any number of these share one frozen backbone. Full fine-tuning needs a backbone to itself."""

    def __init__(self, backbone: Any, config: ModuleConfig) -> None:
        super().__init__()
        self.config = config
        self.device = torch.device("cpu") if backbone.device.type == "meta" else backbone.device
        embed, encoder, decoder, head, self.lead = dissect(backbone, self.device)
        self.embed = embed
        self.encoder_positions, self.encoder_bias = encoder.positions, encoder.bias
        self.encoder = nn.ModuleList(
            EncoderLayer(parts, config.adapter_rank if depth >= config.frozen_encoder_layers else 0)
            for depth, parts in enumerate(encoder.layers)
        )
        self.encoder_norm = encoder.norm
        self.decoder_positions, self.decoder_bias = decoder.positions, decoder.bias
        self.decoder = nn.ModuleList(DecoderLayer(parts, config) for parts in decoder.layers)
        self.decoder_norm = decoder.norm
        self.head = head
        self.pointer = Pointer(backbone.config.hidden_size) if config.pointer else None
        if config.is_full:
            self.requires_grad_()
        # Only the new parts are moved: the device map has placed the backbone.
        for parameter in self.trainable().values():
            parameter.data = parameter.data.to(self.device)

    def trainable(self) -> dict[str, nn.Parameter]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}

    def encode(self, tokens: Tensor, layers: int | None = None) -> Tensor:
        hidden = self.embed(tokens)
        if self.encoder_positions:
            hidden = self.encoder_positions(hidden, 0)
        bias = self.encoder_bias(0, tokens.shape[1]) + _padding(tokens).to(hidden)
        for layer in islice(self.encoder, layers):
            hidden = layer(hidden, bias)
        return self.encoder_norm(hidden).to(hidden) if self.encoder_norm else hidden

    def read(self, inputs: Inputs) -> Memory:
        """Equations 1, 5 and 6, and the keys and values that each decoder layer takes from them."""
        layers: Any = self.decoder
        context = self.encode(inputs.context)
        memory: Memory = [layer.context.keys_values(context) for layer in layers]
        if not self.config.knowledge_attention:
            return memory
        depth = None if self.config.knowledge_attention == "doha" else self.config.knowledge_layers
        knowledge = self.encode(inputs.knowledge, depth)
        return [(*own, *layer.knowledge.keys_values(knowledge)) for own, layer in zip(memory, layers, strict=True)]

    def step(self, tokens: Tensor, inputs: Inputs, memory: Memory, cache: Sequence[KeysValues] = ()) -> Step:
        """The next token's distribution after each of `tokens`, which follow those in `cache`."""
        if self.lead and not cache:
            cache = self._decode(tokens.new_tensor([self.lead] * len(tokens)), inputs, memory, ())[2]
        hidden, attention, new_cache = self._decode(tokens, inputs, memory, cache)
        probabilities = self.head(hidden).float().softmax(-1)  # Equation 10
        if self.pointer:
            probabilities = self.pointer(hidden, probabilities, attention, inputs.context)
        return Step(probabilities, attention, new_cache)

    def _decode(
        self, tokens: Tensor, inputs: Inputs, memory: Memory, cache: Sequence[KeysValues]
    ) -> tuple[Tensor, Tensor, list[KeysValues]]:
        seen = cache[0][0].shape[2] if cache else 0
        hidden = self.embed(tokens)
        if self.decoder_positions:
            hidden = self.decoder_positions(hidden, seen)
        bias = self.decoder_bias(seen, tokens.shape[1])
        paddings = _padding(inputs.context).to(hidden), _padding(inputs.knowledge)
        attentions, new_cache = [], []
        for depth, layer in enumerate(self.decoder):
            past = cache[depth] if cache else None
            hidden, weights, layer_cache = layer(hidden, bias, past, memory[depth], inputs.ages, paddings)
            attentions.append(weights)
            new_cache.append(layer_cache)
        if self.decoder_norm:
            hidden = self.decoder_norm(hidden).to(hidden)
        return hidden, torch.cat(attentions, 1).float().mean(1), new_cache
