"""Compiled training of small fully connected networks, in one file so that numba's cache notices any change.

A step on a few dozen rows takes microseconds, less than a framework needs to dispatch it or BLAS to repack its input.
All parameters lie in one float32 vector: for each layer its weights, (outputs, inputs + 1), with the biases last.
Activations are (units, rows), with a last unit that is always 1, and the rows `padded` to whole vectors.
"""

from typing import Any

import numpy as np

from smallcohort.models.lanes import add_product, load, repeat, store, total, zeros
from smallcohort.optional import compiled

IDENTITY, RELU, TANH, LOGISTIC, LSTM, LSTM_SEQUENCE = range(6)
LOG_LOSS, SQUARED_LOSS, LINEAR_SQUARED_LOSS = range(3)
GATES = 3  # an LSTM unit that starts from a zero state uses its input gate, candidate and output gate
LANES = 8
FEW_ROWS = 64

# Full fastmath would round differently in freshly compiled code and in code loaded from numba's cache.
_compile = compiled(fastmath={"contract", "nnan", "nsz"}, error_model="numpy")
f32: Any = np.float32
u32: Any = np.uint32


def padded(X: np.ndarray) -> np.ndarray:
    """A table, (rows, features), as the first layer's input."""
    inputs = np.ones((X.shape[1] + 1, -(-len(X) // LANES) * LANES), f32)
    inputs[:-1, : len(X)] = X.T
    return inputs


def layers_of(theta: np.ndarray, shapes: np.ndarray) -> list[np.ndarray]:
    """A view of each layer's parameters. `shapes` holds its numbers of outputs and inputs."""
    layers, start = [], 0
    for wide, deep in shapes.tolist():
        layers.append(theta[start : (start := start + wide * (deep + 1))].reshape(wide, deep + 1))
    return layers


@_compile
def _multiply_columns(a: np.ndarray, b: np.ndarray, out: np.ndarray, first: int, zero: Any) -> None:
    last = len(a) - 1
    for i in range(0, len(a), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        p = q = r = s = zero
        for n in range(len(b)):
            line = load(b, (n, first), zero)
            p, q = add_product(p, repeat(a, (i, n), zero), line), add_product(q, repeat(a, (j, n), zero), line)
            r, s = add_product(r, repeat(a, (k, n), zero), line), add_product(s, repeat(a, (m, n), zero), line)
        store(out, (i, first), p)
        store(out, (j, first), q)
        store(out, (k, first), r)
        store(out, (m, first), s)


@_compile
def _multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out = a @ b, for at least `LANES` columns. A ragged end is covered by repeating some."""
    width = b.shape[1]
    for first in range(0, width, 2 * LANES):
        if width - first > LANES and width >= 2 * LANES:
            _multiply_columns(a, b, out, min(first, width - 2 * LANES), zeros(b, 16))
        else:
            for part in range(first, width, LANES):
                _multiply_columns(a, b, out, min(part, width - LANES), zeros(b, LANES))


@_compile
def _by_weight(delta: np.ndarray, inputs: np.ndarray, out: np.ndarray) -> None:
    """A layer's gradient: the sum over steps of delta @ inputs.T, where both are (steps, units, rows)."""
    (steps, wide, rows), deep = delta.shape, inputs.shape[1]
    if steps == 1 and rows < FEW_ROWS and deep >= LANES:  # summing each weight's lanes would cost too much
        turned = np.empty((rows, deep), f32)
        for unit in range(deep):
            for row in range(rows):
                turned[row, unit] = inputs[0, unit, row]
        _multiply(delta[0], turned, out)
        return
    zero = zeros(delta, LANES)
    for i in range(0, wide, 2):
        j = min(i + 1, wide - 1)
        for a in range(0, deep, 4):
            b, c, d = min(a + 1, deep - 1), min(a + 2, deep - 1), min(a + 3, deep - 1)
            ia = ib = ic = id_ = ja = jb = jc = jd = zero
            for step in range(steps):
                for row in range(0, rows, LANES):
                    x, y = load(delta, (step, i, row), zero), load(delta, (step, j, row), zero)
                    p, q = load(inputs, (step, a, row), zero), load(inputs, (step, b, row), zero)
                    r, s = load(inputs, (step, c, row), zero), load(inputs, (step, d, row), zero)
                    ia, ib, ic = add_product(ia, x, p), add_product(ib, x, q), add_product(ic, x, r)
                    ja, jb, jc = add_product(ja, y, p), add_product(jb, y, q), add_product(jc, y, r)
                    id_, jd = add_product(id_, x, s), add_product(jd, y, s)
            out[i, a], out[i, b], out[i, c], out[i, d] = total(ia), total(ib), total(ic), total(id_)
            out[j, a], out[j, b], out[j, c], out[j, d] = total(ja), total(jb), total(jc), total(jd)


@_compile
def _tanh(x: float) -> float:
    """Lambert's continued fraction, within 1e-4 of tanh. Unlike the library call, it vectorises."""
    z = min(max(x, f32(-4.97)), f32(4.97))
    square = z * z
    above = f32(135135) + square * (f32(17325) + square * (f32(378) + square))
    return z * above / (f32(135135) + square * (f32(62370) + square * (f32(3150) + square * f32(28))))


@_compile
def _logistic(x: float) -> float:
    return f32(0.5) + f32(0.5) * _tanh(f32(0.5) * x)


@_compile
def _exp(x: float) -> float:
    """Within 1e-6 of exp below 0, and it vectorises. It stops at -30, short of slow subnormal numbers."""
    z = max(x, -30.0) / 256
    value = 1 + z * (1 + z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120 + z * (1 / 720))))))
    for _ in range(8):
        value *= value
    return value


@_compile
def _activate(z: np.ndarray, out: np.ndarray, activation: int) -> None:
    """Fill in a layer's output, and overwrite its sums `z` with the output's derivative by each. Both are flat."""
    size = len(out)
    if activation == LSTM:
        entry, candidate, exit_ = z[:size], z[size : 2 * size], z[2 * size :]
        for n in range(size):
            i, g, o = _logistic(entry[n]), _tanh(candidate[n]), _logistic(exit_[n])
            cell = _tanh(i * g)
            through = o * (f32(1) - cell * cell)
            out[n] = o * cell
            entry[n] = through * g * i * (f32(1) - i)
            candidate[n] = through * i * (f32(1) - g * g)
            exit_[n] = cell * o * (f32(1) - o)
    elif activation == RELU:
        for n in range(size):
            out[n] = max(z[n], f32(0))
            z[n] = f32(z[n] > 0)
    elif activation == TANH:
        for n in range(size):
            out[n] = _tanh(z[n])
            z[n] = f32(1) - out[n] * out[n]
    elif activation == LOGISTIC:
        for n in range(size):
            out[n] = _logistic(z[n])
            z[n] = out[n] * (f32(1) - out[n])
    else:
        for n in range(size):
            out[n] = z[n]
            z[n] = f32(1)


@_compile
def _drop_out(slope: np.ndarray, out: np.ndarray, share: float) -> None:
    """numba's generator is slow, so one draw is hashed into one for each unit (with MurmurHash3's mixer)."""
    kept, seed = np.empty(len(out), f32), np.random.randint(2**31)  # noqa: NPY002
    least, factor = u32(share * 2**32), f32(1 / (1 - share))
    for n in range(len(out)):
        bits = u32(seed + n * 0x9E3779B9)
        bits = u32(u32(bits ^ (bits >> u32(16))) * u32(0x85EBCA6B))
        bits = u32(u32(bits ^ (bits >> u32(13))) * u32(0xC2B2AE35))
        kept[n] = factor if bits >= least else f32(0)
    for values in out, slope:
        for gate in values.reshape(-1, len(out)):
            for n in range(len(out)):
                gate[n] *= kept[n]


@_compile
def _output_loss(sums: np.ndarray, y: np.ndarray, loss: int) -> float:
    """Mean loss of the output layer. `sums` is overwritten with the loss's derivative, which is 0 for the padding."""
    classes, rows = len(sums), len(y)
    work = np.zeros((classes + 3, rows))
    top, norm, along = classes, classes + 1, classes + 2
    value, product = 0.0, 1.0
    for c in range(classes):
        for row in range(rows):
            work[c, row] = sums[c, row]
            work[top, row] = max(work[top, row], work[c, row]) if c else work[c, row]
    if loss != LINEAR_SQUARED_LOSS:
        for c in range(classes):
            for row in range(rows):
                work[c, row] = _exp(work[c, row] - work[top, row])
                work[norm, row] += work[c, row]
        for c in range(classes):
            for row in range(rows):
                work[c, row] /= work[norm, row]
    if loss == LOG_LOSS:
        for row in range(rows):
            value += work[top, row] - sums[y[row], row]
            product *= work[norm, row]  # one logarithm serves many rows
            if product > 1e200 or row == rows - 1:
                value, product = value + np.log(product), 1.0
    else:
        for c in range(classes):
            for row in range(rows):
                value += (work[c, row] - (c == y[row])) ** 2 / classes
                work[along, row] += (work[c, row] - (c == y[row])) * work[c, row]
    scale = (1 if loss == LOG_LOSS else 2 / classes) / rows
    for c in range(classes):
        for row in range(rows):
            slope = work[c, row] - (c == y[row])
            sums[c, row] = scale * (work[c, row] * (slope - work[along, row]) if loss == SQUARED_LOSS else slope)
        for row in range(rows, sums.shape[1]):
            sums[c, row] = 0
    return value / rows


@_compile
def _layer(theta: np.ndarray, start: int, wide: int, deep: int) -> np.ndarray:
    return theta[start : start + wide * (deep + 1)].reshape(wide, deep + 1)


@_compile
def read_sequence(weights: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An LSTM reads `X` one feature a step. Gives each step's input (state, feature, 1), cell and gates.

    The gates are input, candidate, output and forget; the last input holds the final state.
    """
    steps, rows, units = len(X) - 1, X.shape[1], len(weights) // 4
    size = units * rows
    inputs, cells = np.empty((steps + 1, units + 2, rows), f32), np.empty((steps + 1, size), f32)
    gates = np.empty((steps, 4 * units, rows), f32)
    inputs[0].fill(0)
    cells[0].fill(0)
    for step in range(steps + 1):
        for row in range(rows):
            inputs[step, units, row], inputs[step, units + 1, row] = X[step, row], 1
    z, states = gates.reshape(steps, 4, size), inputs.reshape(steps + 1, -1)
    for step in range(steps):
        _multiply(weights, inputs[step], gates[step])
        for gate in range(4):
            for n in range(size):
                z[step, gate, n] = _tanh(z[step, gate, n]) if gate == 1 else _logistic(z[step, gate, n])
        for n in range(size):
            cells[step + 1, n] = z[step, 3, n] * cells[step, n] + z[step, 0, n] * z[step, 1, n]
        for n in range(size):
            states[step + 1, n] = z[step, 2, n] * _tanh(cells[step + 1, n])
    return inputs, cells, gates


@_compile
def _sequence_loss(
    theta: np.ndarray, gradient: np.ndarray, shapes: np.ndarray, X: np.ndarray, y: np.ndarray, loss: int
) -> float:
    """`loss_and_gradient` for `read_sequence` and an output layer, by back-propagation through time."""
    classes, units, steps, rows = shapes[1, 0], shapes[1, 1], len(X) - 1, X.shape[1]
    weights, size = _layer(theta, 0, 4 * units, units + 1), units * rows
    top, sums = _layer(theta, weights.size, classes, units), np.empty((classes, rows), f32)
    inputs, cells, gates = read_sequence(weights, X)
    last = inputs[steps, : units + 1]  # the feature that follows the last is the constant 1
    _multiply(top, last, sums)
    value = _output_loss(sums, y, loss)
    _by_weight(
        sums.reshape(1, classes, rows), last.reshape(1, -1, rows), _layer(gradient, weights.size, classes, units)
    )
    back, by_cell, z = np.empty((units, rows), f32), np.zeros(size, f32), gates.reshape(steps, 4, size)
    _multiply(top.T[:units], sums, back)
    by_state, recurrent = back.ravel(), weights.T[:units]
    for step in range(steps - 1, -1, -1):
        for n in range(size):
            squashed, o = _tanh(cells[step + 1, n]), z[step, 2, n]
            by_cell[n] += by_state[n] * o * (f32(1) - squashed * squashed)
            z[step, 2, n] = o * by_state[n] * squashed * (f32(1) - o)
        for n in range(size):
            i, g = z[step, 0, n], z[step, 1, n]
            z[step, 0, n], z[step, 1, n] = by_cell[n] * i * g * (f32(1) - i), by_cell[n] * i * (f32(1) - g * g)
        for n in range(size):
            by_cell[n] = by_cell[n] * z[step, 3, n] + f32(1e-20)  # keeps a fading gradient clear of subnormal numbers
            z[step, 3, n] = by_cell[n] * cells[step, n] * (f32(1) - z[step, 3, n])
        _multiply(recurrent, gates[step], back)
    _by_weight(gates, inputs, _layer(gradient, 0, 4 * units, units + 1))
    return value


@_compile
def loss_and_gradient(
    theta: np.ndarray,
    gradient: np.ndarray,
    shapes: np.ndarray,
    X: np.ndarray,
    y: np.ndarray,
    activation: int,
    loss: int,
    dropout: float,
) -> float:
    """Mean loss on the `padded` table `X`. Its gradient goes into `gradient`."""
    if activation == LSTM_SEQUENCE:
        return _sequence_loss(theta, gradient, shapes, X, y, loss)
    rows, layers = X.shape[1], len(shapes)
    sums, outputs = np.empty((shapes[:, 0].sum(), rows), f32), np.empty((shapes[1:, 1].sum() + layers, rows), f32)
    inputs, start, at_sums, at_outputs = X, 0, 0, 0
    for layer in range(layers):
        weights = _layer(theta, start, shapes[layer, 0], shapes[layer, 1])
        z = sums[at_sums : at_sums + len(weights)]
        _multiply(weights, inputs, z)
        start, at_sums = start + weights.size, at_sums + len(z)
        if layer < layers - 1:
            inputs = outputs[at_outputs : at_outputs + shapes[layer + 1, 1] + 1]
            at_outputs += len(inputs)
            inputs[-1].fill(1)
            _activate(z.ravel(), inputs[:-1].ravel(), activation)
            if layer == max(layers - 3, 0) and dropout > 0:
                _drop_out(z.ravel(), inputs[:-1].ravel(), dropout)

    value = _output_loss(sums[at_sums - shapes[-1, 0] :], y, loss)
    for layer in range(layers - 1, -1, -1):
        wide, deep = shapes[layer, 0], shapes[layer, 1]
        start, at_sums, at_outputs = start - wide * (deep + 1), at_sums - wide, at_outputs - deep - 1
        delta, inputs = sums[at_sums : at_sums + wide], outputs[at_outputs : at_outputs + deep + 1] if layer else X
        _by_weight(delta.reshape(1, wide, rows), inputs.reshape(1, deep + 1, rows), _layer(gradient, start, wide, deep))
        if layer:
            _multiply(_layer(theta, start, wide, deep).T[:deep], delta, inputs)  # which has served its turn
            back, slopes = inputs.ravel(), sums[at_sums - shapes[layer - 1, 0] : at_sums].reshape(-1, deep * rows)
            for gate in range(len(slopes)):
                for n in range(deep * rows):
                    slopes[gate, n] *= back[n]
    return value


@_compile
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    even = odd = zeros(a, 16)
    whole = len(a) // 32 * 32
    for n in range(0, whole, 32):
        even = add_product(even, load(a, (n,), even), load(b, (n,), even))
        odd = add_product(odd, load(a, (n + 16,), odd), load(b, (n + 16,), odd))
    value = np.float64(total(even) + total(odd))
    for n in range(whole, len(a)):
        value += a[n] * b[n]
    return value


@_compile
def _add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    scale = f32(factor)
    for n in range(len(target)):
        target[n] += scale * source[n]


@_compile
def _decays(shapes: np.ndarray, count: int, alpha: float) -> np.ndarray:
    """`alpha` for each weight, and 0 for each bias."""
    decays, end = np.full(count, alpha, f32), 0
    for layer in range(len(shapes)):
        for _ in range(shapes[layer, 0]):
            end += shapes[layer, 1] + 1
            decays[end - 1] = 0
    return decays


@_compile
def adam_epoch(
    theta: np.ndarray,
    moments: np.ndarray,
    steps: int,
    shapes: np.ndarray,
    X: np.ndarray,
    y: np.ndarray,
    order: np.ndarray,
    batch_size: int,
    rate: float,
    activation: int,
    loss: int,
    alpha: float,
    dropout: float,
    seed: int,
) -> int:
    """One pass of Adam over the rows `order` of `X` (rows, features). Returns the number of steps taken so far."""
    if dropout > 0:
        np.random.seed(seed)  # noqa: NPY002
    gradient, decays, mean, variance = np.empty_like(theta), _decays(shapes, len(theta), alpha), moments[0], moments[1]
    batch, labels = np.ones((0, 0), f32), np.empty(batch_size, np.int64)
    for first in range(0, len(order), batch_size):
        rows = min(batch_size, len(order) - first)
        if not first or rows < batch_size:
            batch = np.ones((X.shape[1] + 1, -(-rows // LANES) * LANES), f32)
        for row in range(rows):
            source = order[first + row]
            labels[row] = y[source]
            for feature in range(X.shape[1]):
                batch[feature, row] = X[source, feature]
        loss_and_gradient(theta, gradient, shapes, batch, labels[:rows], activation, loss, dropout)
        steps += 1
        step = f32(rate * np.sqrt(1 - 0.999**steps) / (1 - 0.9**steps))
        for n in range(len(theta)):
            slope = gradient[n] + decays[n] * theta[n] + f32(1e-15)  # keeps a dead unit clear of subnormal numbers
            mean[n] = f32(0.9) * mean[n] + f32(0.1) * slope
            variance[n] = f32(0.999) * variance[n] + f32(0.001) * slope * slope
            theta[n] -= step * mean[n] / (np.sqrt(variance[n]) + f32(1e-8))
    return steps


@_compile
def penalise(theta: np.ndarray, gradient: np.ndarray, shapes: np.ndarray, alpha: float) -> float:
    """alpha/2 times the squared weights, whose gradient is added to `gradient`."""
    if alpha == 0:
        return 0.0
    pull = _decays(shapes, len(theta), alpha)
    for n in range(len(theta)):
        pull[n] *= theta[n]
        gradient[n] += pull[n]
    return _dot(pull, theta) / 2


@_compile
def lbfgs(
    theta: np.ndarray,
    shapes: np.ndarray,
    X: np.ndarray,
    y: np.ndarray,
    iterations: int,
    tolerance: float,
    activation: int,
    loss: int,
    alpha: float,
) -> int:
    """Minimise in place by L-BFGS with ten pairs and backtracking. Returns the number of iterations."""
    memory, stored, scale = 10, 0, 1.0
    moves, changes = np.empty((memory, len(theta)), f32), np.empty((memory, len(theta)), f32)
    curvature, weight = np.empty(memory), np.empty(memory)
    gradient = np.empty_like(theta)
    value = loss_and_gradient(theta, gradient, shapes, X, y, activation, loss, 0.0)
    value += penalise(theta, gradient, shapes, alpha)
    for iteration in range(iterations):
        steepness = np.sqrt(_dot(gradient, gradient))
        if value < tolerance or steepness < tolerance:
            return iteration
        uphill, oldest = gradient.copy(), max(stored - memory, 0)
        for pair in range(stored - 1, oldest - 1, -1):
            slot = pair % memory
            weight[slot] = _dot(moves[slot], uphill) / curvature[slot]
            _add(uphill, -weight[slot], changes[slot])
        factor = f32(scale if stored else 1 / steepness)
        for n in range(len(uphill)):
            uphill[n] *= factor
        for pair in range(oldest, stored):
            slot = pair % memory
            _add(uphill, weight[slot] - _dot(changes[slot], uphill) / curvature[slot], moves[slot])

        start, before, descent, step = theta.copy(), gradient.copy(), _dot(gradient, uphill), 1.0
        while True:
            for n in range(len(theta)):
                theta[n] = start[n] - f32(step) * uphill[n]
            reached = loss_and_gradient(theta, gradient, shapes, X, y, activation, loss, 0.0)
            reached += penalise(theta, gradient, shapes, alpha)
            if reached < value - 1e-4 * step * descent:
                break
            step /= 3
            if step < 1e-8 or descent <= 0:
                _add(theta, 3 * step, uphill)
                return iteration
        value = reached
        _add(start, -1.0, theta)
        _add(before, -1.0, gradient)
        if _dot(start, before) > 1e-10 * _dot(before, before) > 0:  # both are negated, which cancels out
            slot = stored % memory
            for n in range(len(theta)):
                moves[slot, n], changes[slot, n] = start[n], before[n]
            curvature[slot] = _dot(start, before)
            scale = curvature[slot] / _dot(before, before)
            stored += 1
    return iterations
