"""Compiled training of small fully connected networks, in one file so that numba's cache notices any change.

A step on a few dozen rows takes microseconds, less than a framework needs to dispatch it.
All parameters lie in one float32 vector: for each layer its weights, (outputs, inputs + 1), with the biases last.
Activations are (units, rows), with a last unit that is always 1, and the rows `padded` to whole vectors.
"""

from typing import Any

import numpy as np

from smallcohort.optional import compiled

IDENTITY, RELU, TANH, LOGISTIC, LSTM, LSTM_SEQUENCE = range(6)
LOG_LOSS, SQUARED_LOSS, LINEAR_SQUARED_LOSS = range(3)
GATES = 3  # an LSTM unit that starts from a zero state uses its input gate, candidate and output gate
VECTOR = 8  # rows that the processor works on at once
MEMORY = 10  # past steps that L-BFGS keeps

# Full fastmath would round differently in freshly compiled code and in code loaded from numba's cache.
_compile = compiled(fastmath={"contract", "nnan", "nsz"}, error_model="numpy")
f32: Any = np.float32
u32: Any = np.uint32


def padded(X: np.ndarray) -> np.ndarray:
    """A table, (rows, features), as the first layer's input."""
    inputs = np.ones((X.shape[1] + 1, -(-len(X) // VECTOR) * VECTOR), f32)
    inputs[:-1, : len(X)] = X.T
    return inputs


@_compile
def layers_of(theta: np.ndarray, shapes: np.ndarray) -> list[np.ndarray]:
    """A view of each layer's parameters. `shapes` holds its numbers of outputs and inputs."""
    layers, start = [], 0
    for layer in range(len(shapes)):
        wide, deep = shapes[layer, 0], shapes[layer, 1] + 1
        layers.append(theta[start : start + wide * deep].reshape(wide, deep))
        start += wide * deep
    return layers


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
    _multiply(out, kept)
    _multiply(slope, kept)


@_compile
def _multiply(values: np.ndarray, factors: np.ndarray) -> None:
    """In place, by one factor for each unit and row. An LSTM's `values` hold several gates, and each is multiplied."""
    for gate in values.reshape(-1, len(factors)):
        for n in range(len(factors)):
            gate[n] *= factors[n]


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
        np.dot(weights, inputs[step], gates[step])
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
    layers: list[np.ndarray], gradients: list[np.ndarray], X: np.ndarray, y: np.ndarray, loss: int
) -> float:
    """`loss_and_gradient` for `read_sequence` and an output layer, by back-propagation through time."""
    inputs, cells, gates = read_sequence(layers[0], X)
    steps, size = len(gates), cells.shape[1]
    last = inputs[steps, :-1]  # the feature that follows the last is the constant 1
    delta = np.dot(layers[1], last)
    value = _output_loss(delta, y, loss)
    np.dot(delta, last.T, gradients[1])
    by_state, by_cell, z = np.dot(layers[1].T, delta).ravel(), np.zeros(size, f32), gates.reshape(steps, 4, size)
    gradients[0].fill(0)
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
        _add(gradients[0].ravel(), 1.0, np.dot(gates[step], inputs[step].T).ravel())
        by_state = np.dot(layers[0].T, gates[step]).ravel()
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
    layers, gradients = layers_of(theta, shapes), layers_of(gradient, shapes)
    if activation == LSTM_SEQUENCE:
        return _sequence_loss(layers, gradients, X, y, loss)
    inputs, slopes, hidden = [X], [], len(layers) - 1
    for layer in range(hidden):
        sums = np.dot(layers[layer], inputs[layer])
        outputs = np.empty((shapes[layer + 1, 1] + 1, X.shape[1]), f32)
        outputs[-1].fill(1)
        _activate(sums.ravel(), outputs[:-1].ravel(), activation)
        if layer == max(hidden - 2, 0) and dropout > 0:
            _drop_out(sums.ravel(), outputs[:-1].ravel(), dropout)
        inputs.append(outputs)
        slopes.append(sums)

    delta = np.dot(layers[hidden], inputs[hidden])
    value = _output_loss(delta, y, loss)
    for layer in range(hidden, 0, -1):
        np.dot(delta, inputs[layer].T, gradients[layer])
        by_input = np.dot(layers[layer].T, delta)
        delta = slopes[layer - 1]
        _multiply(delta.ravel(), by_input[:-1].ravel())
    np.dot(delta, X.T, gradients[0])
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
            batch = np.ones((X.shape[1] + 1, -(-rows // VECTOR) * VECTOR), f32)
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
    pull = _decays(shapes, len(theta), alpha) * theta
    _add(gradient, 1.0, pull)
    return np.dot(pull, theta) / 2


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
    gradient = np.empty_like(theta)
    value = loss_and_gradient(theta, gradient, shapes, X, y, activation, loss, 0.0)
    value += penalise(theta, gradient, shapes, alpha)
    past: list[Any] = [(theta, gradient, f32(0)) for _ in range(0)]  # empty, with a type that numba can see
    for iteration in range(iterations):
        steepness = np.sqrt(np.dot(gradient, gradient))
        if value < tolerance or steepness < tolerance:
            return iteration
        uphill = _newton_step(gradient, past) if past else gradient / steepness
        descent, before, step = np.dot(gradient, uphill), gradient.copy(), 1.0
        while True:
            trial = theta - f32(step) * uphill
            reached = loss_and_gradient(trial, gradient, shapes, X, y, activation, loss, 0.0)
            reached += penalise(trial, gradient, shapes, alpha)
            if reached < value - 1e-4 * step * descent:
                break
            step /= 3
            if step < 1e-8 or descent <= 0:
                return iteration
        value, move, change = reached, trial - theta, gradient - before
        _add(theta, 1.0, move)
        curvature = np.dot(move, change)
        if curvature > 1e-10 * np.dot(change, change) > 0:
            past.append((move, change, curvature))
            past = past[-MEMORY:]
    return iterations


@_compile
def _newton_step(gradient: np.ndarray, past: list[tuple[np.ndarray, np.ndarray, float]]) -> np.ndarray:
    """L-BFGS's inverse Hessian times the gradient. `past` holds moves, changes in gradient and their products."""
    step, weights = gradient.copy(), np.empty(len(past))
    for n in range(len(past) - 1, -1, -1):
        move, change, curvature = past[n]
        weights[n] = np.dot(move, step) / curvature
        _add(step, -weights[n], change)
    _, change, curvature = past[-1]
    step = step * f32(curvature / np.dot(change, change))
    for n, (move, change, curvature) in enumerate(past):
        _add(step, weights[n] - np.dot(change, step) / curvature, move)
    return step
