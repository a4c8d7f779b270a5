"""The two networks for tables, as equinox modules that map a batch of rows to log-odds.

Both take `numbers`, (rows, numeric columns), standardised, and `codes`, (rows, text columns), which index one table of
embeddings. Weights start from a NumPy generator, which spares JAX from compiling a sampler for each shape.
"""

import numpy as np

from smallcohort.optional import loading

with loading("jax"):
    import jax
    import jax.numpy as jnp
    from jax import Array

with loading("equinox"):
    import equinox as eqx


def _uniform(random: np.random.Generator, fan_in: int, *shape: int) -> np.ndarray:
    return (random.uniform(-1, 1, shape) / np.sqrt(max(fan_in, 1))).astype(np.float32)


class Dense(eqx.Module):
    weight: Array
    bias: Array

    def __init__(self, inputs: int, outputs: int, random: np.random.Generator) -> None:
        self.weight = _uniform(random, inputs, inputs, outputs)
        self.bias = np.zeros(outputs, np.float32)

    def __call__(self, x: Array) -> Array:
        return x @ self.weight + self.bias


def _normalise(x: Array) -> Array:
    """Layer normalisation. The dense layer that always follows supplies the scale and the shift."""
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred * jax.lax.rsqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-5)


class Embeddings(eqx.Module):
    """Categories pass through embeddings and numbers through a dense layer; two more layers join them."""

    table: Array
    numeric: Dense
    hidden: Dense
    head: Dense

    def __init__(
        self, numeric: int, text: int, categories: int, width: int, embedding: int, random: np.random.Generator
    ) -> None:
        self.table = _uniform(random, embedding, categories, embedding)
        self.numeric = Dense(numeric, width, random)
        self.hidden = Dense(width + text * embedding, width, random)
        self.head = Dense(width, 1, random)

    def __call__(self, numbers: Array, codes: Array) -> Array:
        embedded = self.table[codes].reshape(len(codes), -1)
        joined = jnp.concatenate([jax.nn.relu(self.numeric(numbers)), embedded], axis=1)
        return self.head(jax.nn.relu(self.hidden(joined)))[:, 0]


class Block(eqx.Module):
    """Multi-head self-attention, then a ReGLU feed-forward layer, each normalised first and added to its input."""

    query: Dense
    key: Dense
    value: Dense
    merge: Dense
    gate: Dense
    widen: Dense
    narrow: Dense
    heads: int = eqx.field(static=True)

    def __init__(self, width: int, heads: int, random: np.random.Generator) -> None:
        inner = 4 * width // 3
        self.query, self.key, self.value, self.merge = (Dense(width, width, random) for _ in range(4))
        self.gate, self.widen = (Dense(width, inner, random) for _ in range(2))
        self.narrow = Dense(inner, width, random)
        self.heads = heads

    def __call__(self, tokens: Array, outputs: int) -> tuple[Array, Array]:
        """The first `outputs` tokens, updated, and the class token's attention, (rows, heads, tokens)."""
        rows, _, width = tokens.shape

        def by_head(x: Array) -> Array:
            return x.reshape(rows, -1, self.heads, width // self.heads).transpose(0, 2, 1, 3)

        normal = _normalise(tokens)
        query = by_head(self.query(normal[:, :outputs])) * (width // self.heads) ** -0.5
        attention = jax.nn.softmax(query @ by_head(self.key(normal)).swapaxes(2, 3))
        gathered = (attention @ by_head(self.value(normal))).transpose(0, 2, 1, 3).reshape(rows, outputs, width)
        tokens = tokens[:, :outputs] + self.merge(gathered)
        normal = _normalise(tokens)
        return tokens + self.narrow(jax.nn.relu(self.gate(normal)) * self.widen(normal)), attention[:, :, 0]


class Transformer(eqx.Module):
    """The FT-Transformer of Gorishniy et al. (2021): a token for each feature, a class token, attention blocks."""

    slopes: Array
    table: Array
    offsets: Array  # one for each token; the first is the class token itself
    blocks: list[Block]
    head: Dense

    def __init__(
        self, numeric: int, text: int, categories: int, width: int, blocks: int, heads: int, random: np.random.Generator
    ) -> None:
        self.slopes = _uniform(random, width, numeric, width)
        self.table = _uniform(random, width, categories, width)
        self.offsets = _uniform(random, width, 1 + numeric + text, width)
        self.blocks = [Block(width, heads, random) for _ in range(blocks)]
        self.head = Dense(width, 1, random)

    def __call__(self, numbers: Array, codes: Array) -> Array:
        return self.with_attention(numbers, codes)[0]

    def with_attention(self, numbers: Array, codes: Array) -> tuple[Array, Array]:
        """Log-odds, and the class token's attention to each feature, averaged over heads and blocks."""
        features = jnp.concatenate([numbers[:, :, None] * self.slopes, self.table[codes]], axis=1)
        tokens = jnp.pad(features, ((0, 0), (1, 0), (0, 0))) + self.offsets
        maps = []
        for block in self.blocks:
            # Only the class token reaches the head, so the last block need not update the others.
            tokens, attention = block(tokens, 1 if block is self.blocks[-1] else tokens.shape[1])
            maps.append(attention[:, :, 1:].mean(axis=1))
        return self.head(jax.nn.relu(_normalise(tokens[:, 0])))[:, 0], sum(maps) / len(maps)
