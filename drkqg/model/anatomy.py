"""Where T5, BART, CPT and BERT keep their parts. The network and its mechanisms see one kind of encoder-decoder."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers.activations import ACT2FN

from drkqg.model.layers import Adapted, AttentionParts, FeedForwardParts
from drkqg.model.positions import LearnedPositions, OrderMask, PositionBias
from drkqg.model.renumbered import RenumberedEmbedding, RenumberedHead
from drkqg.model.tokens import END, Vocabulary

LAYERS_FOR_EACH_DECODER_LAYER = 6  # As in both sizes of CPT.


class LayerParts(NamedTuple):
    attention: AttentionParts
    feed_forward: FeedForwardParts
    cross_attention: AttentionParts | None = None


class Stack(NamedTuple):
    layers: list[LayerParts]
    bias: nn.Module
    positions: LearnedPositions | None = None
    norm: nn.Module | None = None


class Anatomy(NamedTuple):
    embed: nn.Module
    encoder: Stack
    decoder: Stack
    head: nn.Module
    lead: tuple[int, ...] = ()  # What the decoder expects before the token that starts it.


def dissect(backbone: Any, device: torch.device) -> Anatomy:
    return {"t5": _t5, "bart": _bart_or_cpt, "bert": _bert}[backbone.config.model_type](backbone, device)


def _t5(backbone: Any, device: torch.device) -> Anatomy:
    gated = backbone.config.is_gated_act

    def attention(norm: nn.Module, part: Any) -> AttentionParts:
        # The scores are not divided by √d: T5 folds that into its weights.
        return AttentionParts(norm, part.q, part.k, part.v, part.o, part.n_heads, norm_first=True, scaled=False)

    def layer(block: Any) -> LayerParts:
        own, *cross, last = block.layer
        dense, activation = last.DenseReluDense, _activation(backbone.config.dense_act_fn)
        gate, widen = (dense.wi_0, dense.wi_1) if gated else (None, dense.wi)
        return LayerParts(
            attention(own.layer_norm, own.SelfAttention),
            FeedForwardParts(last.layer_norm, widen, dense.wo, activation, norm_first=True, gate=gate),
            attention(cross[0].layer_norm, cross[0].EncDecAttention) if cross else None,
        )

    def stack(part: Any) -> Stack:
        bias = PositionBias(part.block[0].layer[0].SelfAttention, device)
        return Stack([layer(block) for block in part.block], bias, norm=part.final_layer_norm)

    head = (Adapted if gated else _ScaledHead)(backbone.lm_head, rank=0)
    return Anatomy(backbone.encoder.embed_tokens, stack(backbone.encoder), stack(backbone.decoder), head)


class _ScaledHead(Adapted):
    """The first T5s, which have no gates, use their embeddings as the output layer and scale its input to suit."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x * x.shape[-1] ** -0.5)


def _bart_or_cpt(backbone: Any, device: torch.device) -> Anatomy:
    encoder, decoder = backbone.model.encoder, backbone.model.decoder
    if encoder.config.model_type == "bert":
        # CPT's top layers are its understanding decoder, which generation leaves out. Its token types are all 1.
        reader = _bert_stack(encoder, encoder.encoder.layer[: -len(decoder.layers)], device, token_type=1)
    else:
        reader = _bart_stack(encoder, device, causal=False)
    embed, head = _renumbered(backbone, decoder.embed_tokens, backbone.lm_head, device, backbone.final_logits_bias)
    return Anatomy(embed, reader, _bart_stack(decoder, device, causal=True), head, lead=(END,))


def _bart_stack(stack: Any, device: torch.device, *, causal: bool) -> Stack:
    def attention(norm: nn.Module, part: Any) -> AttentionParts:
        return AttentionParts(norm, part.q_proj, part.k_proj, part.v_proj, part.out_proj, part.num_heads)

    activation = _activation(stack.config.activation_function)
    layers = [
        LayerParts(
            attention(layer.self_attn_layer_norm, layer.self_attn),
            FeedForwardParts(layer.final_layer_norm, layer.fc1, layer.fc2, activation),
            attention(layer.encoder_attn_layer_norm, layer.encoder_attn) if causal else None,
        )
        for layer in stack.layers
    ]
    return Stack(layers, OrderMask(device, causal), LearnedPositions(stack.embed_positions, stack.layernorm_embedding))


def _bert(backbone: Any, device: torch.device) -> Anatomy:
    """CPT's shape from a BERT: its top layers become a shallow decoder, whose cross-attention starts as their own."""
    bert, layers = backbone.bert, backbone.bert.encoder.layer
    depth = max(len(layers) // LAYERS_FOR_EACH_DECODER_LAYER, 1)
    top = _bert_stack(bert, layers[-depth:], device)
    decoder = Stack(
        [layer._replace(cross_attention=layer.attention) for layer in top.layers],
        OrderMask(device, causal=True),
        top.positions,
    )
    embed, head = _renumbered(backbone, bert.embeddings.word_embeddings, backbone.cls.predictions.decoder, device)
    return Anatomy(embed, _bert_stack(bert, layers[:-depth], device), decoder, head, lead=(END,))


def _bert_stack(bert: Any, layers: Sequence[Any], device: torch.device, token_type: int = 0) -> Stack:
    def parts(layer: Any) -> LayerParts:
        own, after = layer.attention.self, layer.attention.output
        return LayerParts(
            AttentionParts(after.LayerNorm, own.query, own.key, own.value, after.dense, own.num_attention_heads),
            FeedForwardParts(layer.output.LayerNorm, layer.intermediate.dense, layer.output.dense, activation),
        )

    activation, embeddings = _activation(bert.config.hidden_act), bert.embeddings
    positions = LearnedPositions(
        embeddings.position_embeddings, embeddings.LayerNorm, embeddings.token_type_embeddings, token_type
    )
    return Stack([parts(layer) for layer in layers], OrderMask(device, causal=False), positions)


def _renumbered(
    backbone: Any, embed: nn.Embedding, head: nn.Linear, device: torch.device, bias: Tensor | None = None
) -> tuple[nn.Module, nn.Module]:
    vocabulary = Vocabulary(Path(backbone.name_or_path))
    order = torch.tensor(vocabulary.to_backbone(range(embed.num_embeddings)), device=device)
    return RenumberedEmbedding(embed, order, start=vocabulary.opening[0]), RenumberedHead(head, order, bias)


def _activation(name: str) -> Callable[[Tensor], Tensor]:
    # transformers spells this one out, in eight operators.
    return partial(F.gelu, approximate="tanh") if name == "gelu_new" else ACT2FN[name].forward
