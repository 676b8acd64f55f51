"""A small ReLU network and its optimiser, shared by the read-outs and the map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy import sparse

from microtopics.core.container import Tree
from microtopics.core.jit import kernel, vector_kernel
from microtopics.core.sparse import csr_arrays

Inputs: TypeAlias = np.ndarray | sparse.csr_array
LossGradient = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Network:
    """Layers of float32 `weights` (inputs × outputs) and `biases`; the last layer is linear."""

    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]

    @classmethod
    def random(cls, sizes: Sequence[int], rng: np.random.Generator) -> "Network":
        """An untrained network; `sizes` runs from the inputs to the outputs."""
        weights = (rng.normal(0, np.sqrt(2 / m), (m, n)) for m, n in pairwise(sizes))
        return cls(
            tuple(layer.astype(np.float32) for layer in weights),
            tuple(np.zeros(n, np.float32) for n in sizes[1:]),
        )

    def with_small_weights(self) -> "Network":
        """With smaller outer weights. Large first ones would stay as noise on rare inputs."""
        first, *middle, last = self.weights
        return Network((np.float32(0.1) * first, *middle, np.float32(0.3) * last), self.biases)

    @property
    def parameters(self) -> list[np.ndarray]:
        """The arrays that training changes in place."""
        return [*self.weights, *self.biases]

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """Rows × outputs. BLAS is avoided, since its rounding depends on the other rows."""
        values = _times(inputs, self.weights[0]) + self.biases[0]
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            values = _times(np.maximum(values, 0, out=values), weights)
            values += bias
        return values

    def gradients(self, inputs: Inputs, loss_gradient: LossGradient) -> list[np.ndarray]:
        """The gradient for each of `parameters`.

        `loss_gradient` takes the outputs and returns the loss's gradient with respect to them.
        """
        hidden = []
        if isinstance(inputs, np.ndarray):
            values = inputs.astype(np.float32, copy=False) @ self.weights[0]
        else:
            values = _times(inputs, self.weights[0])
        values += self.biases[0]
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            hidden.append(np.maximum(values, 0, out=values))
            values = values @ weights
            values += bias
        delta = loss_gradient(values).astype(np.float32, copy=False)
        for_weights, for_biases = [], [delta.sum(axis=0)]
        for weights, values in zip(self.weights[:0:-1], hidden[::-1], strict=True):
            for_weights.append(values.T @ delta)
            delta = delta @ weights.T
            delta *= values > 0
            for_biases.append(delta.sum(axis=0))
        for_weights.append(_transposed_times(inputs, delta))
        return [*for_weights[::-1], *for_biases[::-1]]

    def rounded(self) -> "Network":
        """With the half-precision weights that `to_tree` stores, so that saving changes nothing."""
        return self.from_tree(self.to_tree())

    def to_tree(self) -> Tree:
        layers = enumerate(zip(self.weights, self.biases, strict=True))
        return {
            f"layer_{n}": {"weights": weights.astype(np.float16), "bias": bias}
            for n, (weights, bias) in layers
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> "Network":
        layers = [tree[f"layer_{n}"] for n in range(len(tree))]
        return cls(
            tuple(layer["weights"].astype(np.float32) for layer in layers),
            tuple(layer["bias"].astype(np.float32) for layer in layers),
        )


class Adam:
    """Adam with decoupled weight `decay`, for a run of exactly `steps` steps.

    The rate climbs to `rate` over the first twentieth of the run, then falls linearly to zero.
    """

    def __init__(
        self, parameters: Sequence[np.ndarray], steps: int, *, rate: float, decay: float = 0.0
    ) -> None:
        self._state = [(p.ravel(), *np.zeros((2, p.size), np.float32)) for p in parameters]
        self._steps, self._rate, self._decay = steps, rate, decay
        self._done = 0

    def step(self, gradients: Sequence[np.ndarray]) -> None:
        """Move the parameters in place."""
        self._done += 1
        progress = self._done / (self._steps + 1)
        rate = self._rate * min(20 * progress, 1 - progress)
        unbiased = rate * np.sqrt(1 - 0.99**self._done) / (1 - 0.9**self._done)
        keep = np.float32(1 - rate * self._decay)
        for state, gradient in zip(self._state, gradients, strict=True):
            _adam(*state, gradient.ravel(), np.float32(unbiased), keep)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Rows of probabilities. SciPy's would add its special functions to every start-up."""
    chances = np.exp(logits - logits.max(axis=1, keepdims=True))
    return chances / chances.sum(axis=1, keepdims=True)


def log_sum(logits: np.ndarray) -> np.ndarray:
    """The logit of each row's classes taken together, as a column."""
    return np.logaddexp.reduce(logits, axis=1, keepdims=True)


def _times(inputs: Inputs, weights: np.ndarray) -> np.ndarray:
    out = np.zeros((inputs.shape[0], weights.shape[1]), np.float32)
    if isinstance(inputs, np.ndarray):
        _add_dense_product(np.ascontiguousarray(inputs, np.float32), weights, out)
    else:
        _add_sparse_product(*csr_arrays(inputs), weights, out, False)
    return out


def _transposed_times(inputs: Inputs, delta: np.ndarray) -> np.ndarray:
    if isinstance(inputs, np.ndarray):
        return inputs.T.astype(np.float32, copy=False) @ delta
    out = np.zeros((inputs.shape[1], delta.shape[1]), np.float32)
    _add_sparse_product(*csr_arrays(inputs), np.ascontiguousarray(delta), out, True)
    return out


@vector_kernel
def _add_dense_product(inputs: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(inputs)):
        for column in range(len(weights)):
            value = inputs[row, column]
            if value != 0:
                for k in range(out.shape[1]):
                    out[row, k] += value * weights[column, k]


@vector_kernel
def _add_sparse_product(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    out: np.ndarray,
    transposed: bool,
) -> None:
    for row in range(len(starts) - 1):
        for cell in range(starts[row], starts[row + 1]):
            target, source = (columns[cell], row) if transposed else (row, columns[cell])
            value = values[cell]
            for k in range(out.shape[1]):
                out[target, k] += value * dense[source, k]


@kernel
def _adam(
    values: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    gradient: np.ndarray,
    rate: np.float32,
    keep: np.float32,
) -> None:
    # The tiny terms keep the moments of rarely seen inputs out of the slow denormal range.
    tiny = np.float32(1e-18)
    for i in range(len(values)):
        mean[i] += np.float32(0.1) * (gradient[i] - mean[i] + tiny)
        square[i] += np.float32(0.01) * (gradient[i] * gradient[i] - square[i] + tiny)
        values[i] = keep * values[i] - rate * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))
