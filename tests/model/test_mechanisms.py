"""Each mechanism against its equation, worked out again in NumPy one head and one position at a time."""

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax

from drkqg.model.backbone import load_backbone
from drkqg.model.config import ModelConfig, ModuleConfig
from drkqg.model.network import Inputs, Network

INPUTS = Inputs(
    context=torch.tensor([[11, 12, 13, 11, 15, 16, 1]]),
    ages=torch.tensor([[9, 9, 2, 1, 1, 0, 0]]),
    knowledge=torch.tensor([[11, 12, 13, 1]]),
)
WRITTEN = torch.tensor([[0, 12, 13, 40, 41]])
QUERY = ModuleConfig(frozen_encoder_layers=1, time_aware="bias")
RESPONSE = ModuleConfig(frozen_encoder_layers=1, knowledge_attention=True, pointer=True)


def run(network, inputs=INPUTS, written=WRITTEN):
    return network.step(written, inputs, network.read(inputs))


def watch(part):
    """The list that gets each call's first input and its output."""
    calls = []
    part.register_forward_hook(lambda _, inputs, output: calls.append((inputs[0][0].numpy(), output)))
    return calls


def weight(adapted):
    return adapted.frozen.weight.numpy() + adapted.up.numpy() @ adapted.down.numpy()


def attend(queries, keys, values, heads, rescore):
    queries, keys, values = (np.split(x, heads, axis=1) for x in (queries, keys, values))
    weights = np.array([[softmax(rescore(keys[h] @ query, h)) for query in queries[h]] for h in range(heads)])
    return np.hstack([weights[h] @ values[h] for h in range(heads)]), weights


@pytest.mark.parametrize("kind", ["product", "bias"])
def test_time_aware_attention_is_equation_3(shaken, kind):
    network = shaken(QUERY.model_copy(update={"time_aware": kind}))
    layer = network.decoder[1]
    normed, gathered = watch(layer.context.q), watch(layer.context.o)
    run(network)

    def rescore(scores, head):
        if kind == "product":
            return scores * [1, 1, 8, 9, 9, 10, 10]  # The number of each token's turn.
        return scores + layer.time_aware.by_age.numpy()[[7, 7, 2, 1, 1, 0, 0], head]

    context = network.encode(INPUTS.context)[0].numpy()
    q, k, v = (weight(part).T for part in (layer.context.q, layer.context.k, layer.context.v))
    expected, _ = attend(normed[0][0] @ q, context @ k, context @ v, 4, rescore)
    np.testing.assert_allclose(gathered[0][0], expected, atol=1e-4)


def test_knowledge_attention_is_equation_8(shaken):
    network = shaken(RESPONSE)
    part = network.decoder[1].knowledge
    calls = watch(part)
    run(network)
    ((hidden, output),) = calls

    def size(x):
        return np.sqrt((x**2).mean(1, keepdims=True))

    alone = network.encode(INPUTS.knowledge)[0].numpy()  # Equation 6
    alone = alone / size(alone)
    q, k, v, o = (linear.weight.numpy().T for linear in (part.q, part.k, part.v, part.o))
    read, _ = attend(hidden / size(hidden) @ q, alone @ k, alone @ v, 2, lambda scores, _: scores / np.sqrt(32))
    np.testing.assert_allclose(output[0], hidden + 0.05 * size(hidden) * (read @ o), atol=1e-4)


def test_pointer_is_equations_7_and_10_to_12(shaken):
    network = shaken(RESPONSE)
    normed = [watch(layer.context.q) for layer in network.decoder]
    final = watch(network.head)
    probabilities = run(network).probabilities[0].numpy()

    context = network.encode(INPUTS.context)[0].numpy()  # Equation 5
    by_layer = [
        attend(calls[0][0] @ weight(layer.context.q).T, context @ weight(layer.context.k).T, context, 4, lambda s, _: s)
        for layer, calls in zip(network.decoder, normed, strict=True)
    ]
    mean_attention = np.mean([weights for _, weights in by_layer], axis=(0, 1))
    gate = network.pointer.gate
    for step, hidden in enumerate(final[0][0]):
        gen = expit(gate.weight.numpy()[0] @ hidden + gate.bias.item())
        expected = gen * softmax(network.head.frozen.weight.numpy() @ hidden)
        for position, token in enumerate(INPUTS.context[0]):
            expected[token] += (1 - gen) * mean_attention[step, position]
        np.testing.assert_allclose(probabilities[step], expected, rtol=1e-3, atol=1e-8)


def test_a_new_module_is_the_backbone():
    backbone = load_backbone(ModelConfig().backbone, device_map="cpu")
    context = torch.arange(10, 310)[None]  # Longer than the reach of the position bias.
    inputs = Inputs(context, torch.zeros_like(context), INPUTS.knowledge)
    with torch.no_grad():
        ours = run(Network(backbone, ModuleConfig(time_aware="bias", knowledge_attention=True)), inputs).probabilities
        stock = backbone(input_ids=context, decoder_input_ids=WRITTEN).logits.softmax(-1)
    torch.testing.assert_close(ours, stock, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("config", [QUERY, RESPONSE])
def test_cached_steps_equal_one_uncached_step(shaken, config):
    network = shaken(config)
    memory, cache, pieces = network.read(INPUTS), [], []
    for tokens in WRITTEN.split([1, 3, 1], dim=1):
        probabilities, _, cache = network.step(tokens, INPUTS, memory, cache)
        pieces.append(probabilities)
    torch.testing.assert_close(torch.cat(pieces, 1), run(network).probabilities)


@pytest.mark.parametrize("config", [QUERY, RESPONSE])
def test_padding_changes_nothing(shaken, config):
    network = shaken(config)
    padded = Inputs(*(torch.nn.functional.pad(part, (0, 3)) for part in INPUTS))
    torch.testing.assert_close(run(network, padded).probabilities, run(network).probabilities)
