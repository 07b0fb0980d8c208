"""Knowledge-headed attention (equation 8): a second cross-attention, over the knowledge alone.

The pretrained cross-attention reads knowledge and context (equation 7), which keeps the backbone's skill at reading.
The second comes in two forms: the paper's, and a narrow one that is cheap enough for a CPU.
"""

from torch import Tensor, nn

from drkqg.model.layers import Attention, KeysValues, join_heads, split_heads

HEADS, HEAD_WIDTH = 2, 32
OUTPUT_SCALE = 0.05


def _root_mean_square(x: Tensor) -> Tensor:
    return (x.pow(2).mean(-1, keepdim=True) + 1e-6).sqrt()


class DohaAttention(Attention):
    """The paper's form, from DoHA: a whole cross-attention with its norm, which starts as the pretrained one."""

    def forward(self, hidden: Tensor, keys: Tensor, values: Tensor, padding: Tensor) -> Tensor:
        weights = self.score(self.enter(hidden), keys).add_(padding).softmax(-1)
        return self.leave(hidden, self.gather(weights, values))


class KnowledgeAttention(nn.Module):
    """The narrow form. It is new, so its output starts at zero."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.q, self.k, self.v = (nn.Linear(width, HEADS * HEAD_WIDTH, bias=False) for _ in range(3))
        self.o = nn.Linear(HEADS * HEAD_WIDTH, width, bias=False)
        nn.init.zeros_(self.o.weight)

    def keys_values(self, knowledge: Tensor) -> KeysValues:
        x = knowledge.float()
        x = x / _root_mean_square(x)
        return split_heads(self.k(x) * HEAD_WIDTH**-0.5, HEADS, HEAD_WIDTH), split_heads(self.v(x), HEADS, HEAD_WIDTH)

    def forward(self, hidden: Tensor, keys: Tensor, values: Tensor, padding: Tensor) -> Tensor:
        # T5's residual stream grows a thousandfold with depth, so the output is relative to its size.
        size = _root_mean_square(hidden.float())
        queries = split_heads(self.q(hidden / size), HEADS, HEAD_WIDTH)
        weights = (queries @ keys.transpose(2, 3) + padding).softmax(-1)
        read = self.o(join_heads(weights @ values, HEADS, HEAD_WIDTH))
        return hidden + (read * (size * OUTPUT_SCALE)).to(hidden)
