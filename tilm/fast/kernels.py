"""The operations where the time goes: a linear map, the LSTM and the softmax loss.

Each computes what its PyTorch counterpart does, and the tests hold it to that. Their gradients
are written out, so that nothing large is kept or computed twice.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from tilm.fast.prefix_tree import ROUND_NODES, Predictions, PrefixTree

Distributions = Callable[[slice], Tensor]

BLOCK_BYTES = 24_000_000  # of logits: a block should stay in the processor's last cache
FEWEST_ROWS = 256  # below this, reading the weights costs more than multiplying by them
_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in (
    "AVX2",
    "AVX512",
)

# glibc gives large blocks back to the system after every step, and pays to fetch them again,
# until it has seen a block as large as this one freed.
torch.empty(31 << 20, dtype=torch.uint8)


def product(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """a @ b + bias. On x86 this asks for oneDNN: on AMD processors torch's pick is half as fast."""
    transposed = not a.is_contiguous()
    if not (_ONEDNN and a.is_cpu) or a.dtype == torch.float64 or (transposed and a.itemsize == 2):
        return a @ b if bias is None else torch.addmm(bias, a, b)
    if transposed and bias is None:  # oneDNN copies a transposed left side: make it the narrow one
        return product(b.T.contiguous(), a.T).T
    if len(a) > 8 and len(a) % 8:  # fewer shapes, for each of which oneDNN compiles a kernel
        return product(nn.functional.pad(a, (0, 0, 0, -len(a) % 8)), b, bias)[: len(a)]
    return torch.ops.mkldnn._linear_pointwise(a, b.T, bias, "none", [], "")


def row_blocks(rows: int, row_bytes: int) -> Iterator[slice]:
    blocks = max(1, min(-(-rows * row_bytes // BLOCK_BYTES), rows // FEWEST_ROWS))
    size = -(-rows // (blocks * ROUND_NODES)) * ROUND_NODES
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def read_off(tree: PrefixTree, distributions: Distributions, in_class: Tensor) -> Tensor:
    """(2, predictions), text by text: P of each target, and P of the class there."""
    found = in_class.new_empty(2, len(tree.target))
    for nodes in row_blocks(len(tree.word), in_class.nbytes):
        p, words = distributions(nodes), tree.predictions(nodes)
        rows, places = tree.node[words] - nodes.start, tree.position[words]
        found[0, places] = p[rows, tree.target[words]]
        found[1, places] = (p @ in_class)[rows]
    return found


def lstm_step(gates: Tensor, c_before: Tensor, h: Tensor, c: Tensor, squashed: Tensor) -> None:
    """One LSTM step, written into h, c and tanh c. It activates `gates`, in nn.LSTM's order."""
    gates[:, : 2 * c.shape[1]].sigmoid_()
    write, keep, candidate, show = gates.chunk(4, dim=1)
    torch.mul(keep, c_before, out=c).addcmul_(write, candidate.tanh_())
    torch.tanh(c, out=squashed)
    torch.mul(show.sigmoid_(), squashed, out=h)


def lstm_reader(lstm: Any, gamma: Tensor, dtype: torch.dtype) -> Callable[[Tensor, Tensor], Tensor]:
    """A function that takes one more word vector for each row, and its row before, and gives h."""
    weight = torch.cat([lstm.weight_ih_l0, lstm.weight_hh_l0], 1).to(dtype).T
    bias, gamma = (lstm.bias_ih_l0 + lstm.bias_hh_l0).to(dtype), gamma.to(dtype)
    h = c = gamma.new_zeros(len(gamma), lstm.hidden_size)

    def read(x: Tensor, parents: Tensor) -> Tensor:
        nonlocal gamma, h, c
        gamma = gamma[parents]
        gates = product(torch.cat([x.to(dtype), gamma, h[parents]], 1), weight, bias)
        c = c[parents]
        h = torch.empty_like(c)
        lstm_step(gates, c, h, c, squashed=h)
        return h

    return read


def dropout(x: Tensor, rate: float) -> Tensor:
    """torch's own draws its mask several times more slowly on a CPU."""
    if not rate or not x.is_cpu:
        return nn.functional.dropout(x, rate)
    luck = torch.empty(-(-x.numel() // 8), dtype=torch.int64, device=x.device).random_(
        -(2**63), None
    )
    cut = round(256 * rate)
    kept = luck.view(torch.uint8)[: x.numel()].view(x.shape) >= cut
    return x * kept.to(x.dtype).mul_(256 / (256 - cut))


class Linear(torch.autograd.Function):
    """x Wᵀ through `product`, in the precision of `x`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        weight = weight.to(x.dtype).contiguous()
        ctx.save_for_backward(x, weight)
        return product(x, weight.T)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        return product(grad, weight), product(grad.T, x)


class RowSums(torch.autograd.Function):
    """table[rows].sum(1). The gradient is such a sum too, which is far quicker than torch's own."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor) -> Tensor:
        ctx.rows, ctx.size = rows, len(table)
        return nn.functional.embedding_bag(rows, table, mode="sum")

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        in_order, places = ctx.rows.flatten().sort(stable=True)
        starts = torch.searchsorted(in_order, torch.arange(ctx.size, device=grad.device))
        readers = places // ctx.rows.shape[1]
        return nn.functional.embedding_bag(readers, grad, starts, mode="sum"), None


def tree_lstm(
    lstm: Any, vectors: Tensor, vector_of: Tensor, conditions: Tensor, tree: PrefixTree
) -> Tensor:
    """What a one-layer nn.LSTM gives at each node, in the precision of `vectors`.

    A node reads its row of `vectors` and its condition, end to end. The LSTM multiplies the two
    by separate columns of its weights, so each is multiplied once, however many nodes read it.
    """
    w_vector, w_condition = lstm.weight_ih_l0.split([vectors.shape[1], conditions.shape[1]], 1)
    of_vectors = Linear.apply(vectors, w_vector)
    of_conditions = conditions @ w_condition.T + lstm.bias_ih_l0 + lstm.bias_hh_l0
    table = torch.cat([of_vectors, of_conditions.to(vectors.dtype)])
    gates = RowSums.apply(table, torch.stack([vector_of, len(vectors) + tree.condition], 1))
    return TreeLSTM.apply(gates, lstm.weight_hh_l0, tree)


class TreeLSTM(torch.autograd.Function):
    """h at every node, a level at a time. `gates` comes with the inputs' part, and is used up."""

    @staticmethod
    def forward(ctx: Any, gates: Tensor, w_hidden: Tensor, tree: PrefixTree) -> Tensor:
        w_hidden = w_hidden.to(gates.dtype)
        shape = len(gates), w_hidden.shape[1]
        h, c, squashed, h_before, c_before = (gates.new_empty(shape) for _ in range(5))
        h_before[tree.levels[0]] = c_before[tree.levels[0]] = 0
        for depth, level in enumerate(tree.levels):
            if depth:
                torch.index_select(h, 0, tree.parent[level], out=h_before[level])
                torch.index_select(c, 0, tree.parent[level], out=c_before[level])
                gates[level].add_(product(h_before[level], w_hidden.T))
            lstm_step(gates[level], c_before[level], h[level], c[level], squashed[level])
        ctx.tree = tree
        ctx.save_for_backward(w_hidden, gates, squashed, h_before, c_before)
        return h

    @staticmethod
    def backward(ctx: Any, h_grad: Tensor) -> tuple[Tensor | None, ...]:
        w_hidden, gates, squashed, h_before, c_before = ctx.saved_tensors
        write, keep, candidate, show = gates.chunk(4, dim=1)
        # How c moves with the first three gates, and h with the fourth and with c.
        gates_grad = torch.empty_like(gates)
        slopes = gates_grad.chunk(4, dim=1)
        aten = torch.ops.aten
        aten.sigmoid_backward(candidate, write, grad_input=slopes[0])
        aten.sigmoid_backward(c_before, keep, grad_input=slopes[1])
        aten.tanh_backward(write, candidate, grad_input=slopes[2])
        aten.sigmoid_backward(squashed, show, grad_input=slopes[3])
        h_by_c = aten.tanh_backward(show, squashed)

        through_c = gates_grad.unflatten(1, (4, -1))[:, :3]
        h_grad, c_grad = h_grad.clone(), torch.zeros_like(h_grad)
        for level in reversed(ctx.tree.levels):
            from_c = c_grad[level].addcmul_(h_grad[level], h_by_c[level])
            through_c[level].mul_(from_c[:, None])
            slopes[3][level].mul_(h_grad[level])
            if level.start:
                parents = ctx.tree.parent[level, None].expand_as(from_c)
                h_grad.scatter_add_(0, parents, product(gates_grad[level], w_hidden))
                c_grad.scatter_add_(0, parents, from_c * keep[level])
        return gates_grad, product(gates_grad.T, h_before), None


class SoftmaxLoss(torch.autograd.Function):
    """The mean cross-entropy of softmax(W h + B) (Eq. 15), a block of nodes at a time.

    The gradient of the logits is "probabilities minus targets", so each block is used up as
    soon as it is made, and all the logits never exist together.
    """

    @staticmethod
    def forward(ctx: Any, h: Tensor, weight: Tensor, bias: Tensor, tree: Predictions) -> Tensor:
        low_weight, low_bias = weight.to(h.dtype), bias.to(h.dtype)
        visits = tree.visits[:, None].to(h.dtype)
        read = torch.cat([h * visits, visits], 1)  # by the weights, and by the bias
        h_grad, chosen = torch.empty_like(h), bias.new_empty(len(tree.target))
        for nodes in row_blocks(len(h), low_bias.nbytes):
            words = tree.predictions(nodes)
            at = (tree.node[words] - nodes.start, tree.target[words])
            p = product(h[nodes], low_weight.T, low_bias)
            torch.softmax(p, 1, out=p)
            chosen[words] = p[at]
            p[at] = (chosen[words] - tree.share[words]).to(h.dtype)
            torch.mul(product(p, low_weight), visits[nodes], out=h_grad[nodes])
            of_block = product(p.T, read[nodes])
            if nodes.start == 0:
                weight_grad = of_block[:, :-1].to(weight.dtype).contiguous()
                bias_grad = of_block[:, -1].to(bias.dtype).contiguous()
            else:
                weight_grad += of_block[:, :-1]
                bias_grad += of_block[:, -1]
        ctx.gradients, ctx.words = (h_grad, weight_grad, bias_grad), len(chosen)
        return -chosen.clamp(min=torch.finfo(h.dtype).tiny).log().mean()

    @staticmethod
    def backward(ctx: Any, loss_grad: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None  # autograd copies what another still holds
        return *(grad.mul_(loss_grad / ctx.words) for grad in gradients), None
