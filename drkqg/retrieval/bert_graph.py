"""Turns a BERT classifier's weights into an int8 ONNX graph, so that reranking needs no torch and no exported file.

The graph scores one sequence at a time: nothing is padded or masked, and a score does not depend on its batch.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

FUSED = "com.microsoft"  # ONNX Runtime's own operators.
WEIGHT_RANGE = 63  # Seven bits: with eight, int8 products overflow on processors without VNNI.


def bert_graph(weights: dict[str, np.ndarray], config: dict[str, Any]) -> bytes:
    """A model from `tokens`, `positions` and `segments`, each [1, length], to one logit."""
    return _Builder(weights, config).build()


class _Builder:
    def __init__(self, weights: dict[str, np.ndarray], config: dict[str, Any]) -> None:
        self.weights, self.config = weights, config
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def build(self) -> bytes:
        tables = {"tokens": "word", "positions": "position", "segments": "token_type"}
        word, position, segment = (
            self.op("Gather", self.weights[f"bert.embeddings.{table}_embeddings.weight"], ids)
            for ids, table in tables.items()
        )
        states = self.add_and_norm(self.op("Add", word, segment), position, "bert.embeddings")  # [1, length, width]
        *lower, top = (f"bert.encoder.layer.{n}" for n in range(self.config["num_hidden_layers"]))
        for name in lower:
            states = self.layer(states, states, name)
        first = self.op("Gather", states, np.array([0]), axis=1)  # Only [CLS] is read from the top layer.
        pooled = self.op("Tanh", self.linear(self.layer(first, states, top), "bert.pooler.dense"))
        logit = self.linear(pooled, "classifier")

        inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "length"]) for name in tables]
        output = helper.make_tensor_value_info(logit, TensorProto.FLOAT, [1, 1, 1])
        graph = helper.make_graph(self.nodes, "bert", inputs, [output], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def layer(self, queries: str, states: str, name: str) -> str:
        attended = self.op(
            "MultiHeadAttention",
            self.linear(queries, f"{name}.attention.self.query"),
            self.linear(states, f"{name}.attention.self.key"),
            self.linear(states, f"{name}.attention.self.value"),
            num_heads=self.config["num_attention_heads"],
            domain=FUSED,
        )
        attended = self.linear(attended, f"{name}.attention.output.dense")
        states = self.add_and_norm(attended, queries, f"{name}.attention.output")
        inner = self.op("Gelu", self.linear(states, f"{name}.intermediate.dense"), domain=FUSED)
        return self.add_and_norm(self.linear(inner, f"{name}.output.dense"), states, f"{name}.output")

    def linear(self, states: str, name: str) -> str:
        weight, bias = self.weights[f"{name}.weight"].T, self.weights[f"{name}.bias"]  # [in, out], [out]
        scale = np.abs(weight).max(axis=0).clip(min=1e-12) / WEIGHT_RANGE
        quantised = np.round(weight / scale).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", states, quantised, scale, "", bias, domain=FUSED)

    def add_and_norm(self, states: str, residual: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"]
        total = self.op("Add", states, residual)
        return self.op("LayerNormalization", total, gain, bias, epsilon=self.config["layer_norm_eps"])

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Add an operator, with arrays as its constant inputs, and return its output's name."""
        output = f"{kind}_{len(self.nodes)}"
        names = [value if isinstance(value, str) else f"{output}_{n}" for n, value in enumerate(inputs)]
        for name, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, name))
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output
