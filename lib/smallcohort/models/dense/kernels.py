"""Compiled training of small fully connected networks.

A step on a few dozen rows takes microseconds, less than a framework needs to dispatch it. All parameters lie in one
float32 vector: for each layer its weights (outputs, inputs), then its biases. Activations are (units, rows).
"""

from typing import Any

import numpy as np

from smallcohort.optional import compiled

IDENTITY, RELU, TANH, LOGISTIC, LSTM, LSTM_SEQUENCE = range(6)
LOG_LOSS, SQUARED_LOSS, LINEAR_SQUARED_LOSS = range(3)
GATES = 3  # an LSTM unit that starts from a zero state uses its input gate, candidate and output gate

# Full fastmath would round differently in freshly compiled code and in code loaded from numba's cache.
_compile = compiled(fastmath={"contract", "nnan", "nsz"}, error_model="numpy")
f32: Any = np.float32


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
def _activate(sums: np.ndarray, activation: int) -> np.ndarray:
    """A layer's output. `sums` is overwritten with the output's derivative by each sum."""
    units = len(sums) // GATES if activation == LSTM else len(sums)
    output = np.empty((units, sums.shape[1]), f32)
    z, out = sums.ravel(), output.ravel()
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
    return output


@_compile
def _drop_out(output: np.ndarray, slopes: np.ndarray, share: float) -> None:
    out, slope = output.ravel(), slopes.ravel()
    for n in range(len(out)):
        kept = f32((np.random.random() >= share) / (1 - share))  # noqa: NPY002
        out[n] *= kept
        for gate in range(n, len(slope), len(out)):
            slope[gate] *= kept


@_compile
def _output_loss(sums: np.ndarray, y: np.ndarray, loss: int) -> float:
    """Mean loss of the output layer. `sums` is overwritten with the loss's derivative."""
    classes, rows = sums.shape
    out, total = np.empty(classes), 0.0
    for row in range(rows):
        for c in range(classes):
            out[c] = sums[c, row]
        if loss != LINEAR_SQUARED_LOSS:
            top, norm, own = out[0], 0.0, out[y[row]]
            for c in range(classes):
                top = max(top, out[c])
            for c in range(classes):
                out[c] = np.exp(max(out[c] - top, -30.0))  # smaller values would turn into slow subnormal numbers
                norm += out[c]
            for c in range(classes):
                out[c] /= norm
            if loss == LOG_LOSS:
                total += np.log(norm) + top - own
        along = 0.0
        for c in range(classes):
            along += (out[c] - (c == y[row])) * out[c]
        for c in range(classes):
            slope = out[c] - (c == y[row])
            if loss != LOG_LOSS:
                total += slope * slope / classes
                slope = 2 / classes * (out[c] * (slope - along) if loss == SQUARED_LOSS else slope)
            sums[c, row] = slope / rows
    return total / rows


@_compile
def read_sequence(theta: np.ndarray, X: np.ndarray, units: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An LSTM reads `X` (features, rows) one feature a step. Gives each step's input (state, feature), cell and gates.

    The gates are input, candidate, output and forget; the last input holds the final state.
    """
    steps, rows = X.shape
    size, stored = units * rows, 4 * units * (units + 1)
    weights = theta[:stored].reshape(4 * units, units + 1)
    inputs, cells = np.zeros((steps + 1, units + 1, rows), f32), np.zeros((steps + 1, size), f32)
    gates = np.empty((steps, 4 * units, rows), f32)
    for step in range(steps):
        inputs[step, units] = X[step]
        sums = np.dot(weights, inputs[step], gates[step])
        for unit in range(4 * units):
            bias = theta[stored + unit]
            for row in range(rows):
                sums[unit, row] += bias
        z, state, before, cell = sums.reshape(4, size), inputs[step + 1].ravel(), cells[step], cells[step + 1]
        for gate in range(4):
            values = z[gate]
            for n in range(size):
                values[n] = _tanh(values[n]) if gate == 1 else _logistic(values[n])
        i, g, o, f = z[0], z[1], z[2], z[3]
        for n in range(size):
            cell[n] = f[n] * before[n] + i[n] * g[n]
        for n in range(size):
            state[n] = o[n] * _tanh(cell[n])
    return inputs, cells, gates


@_compile
def _sequence_loss(
    theta: np.ndarray, gradient: np.ndarray, shapes: np.ndarray, X: np.ndarray, y: np.ndarray, loss: int, alpha: float
) -> float:
    """`loss_and_gradient` for `read_sequence` and an output layer, by back-propagation through time."""
    (classes, units), (steps, rows) = shapes[1], X.shape
    size, stored = units * rows, 4 * units * (units + 1)
    head = stored + 4 * units
    weights, top = theta[:stored].reshape(4 * units, units + 1), theta[head:-classes].reshape(classes, units)
    inputs, cells, gates = read_sequence(theta, X, units)
    sums, ones = np.dot(top, inputs[steps, :units]), np.ones(rows, f32)
    for label in range(classes):
        for row in range(rows):
            sums[label, row] += theta[label - classes]
    value = _output_loss(sums, y, loss)
    gradient.fill(0)
    np.dot(sums, inputs[steps, :units].T, gradient[head:-classes].reshape(classes, units))
    np.dot(sums, ones, gradient[-classes:])
    by_state, by_cell = np.dot(top.T, sums).ravel(), np.zeros(size, f32)
    for step in range(steps - 1, -1, -1):
        z, before, cell = gates[step].reshape(4, size), cells[step], cells[step + 1]
        i, g, o, f = z[0], z[1], z[2], z[3]
        for n in range(size):
            squashed = _tanh(cell[n])
            by_cell[n] += by_state[n] * o[n] * (f32(1) - squashed * squashed)
            o[n] *= by_state[n] * squashed * (f32(1) - o[n])
        for n in range(size):
            both = by_cell[n] * i[n]
            i[n], g[n] = both * g[n] * (f32(1) - i[n]), both * (f32(1) - g[n] * g[n])
        for n in range(size):
            by_cell[n] = by_cell[n] * f[n] + f32(1e-20)  # keeps a fading gradient clear of subnormal numbers
            f[n] = by_cell[n] * before[n] * (f32(1) - f[n])
        _add(gradient[:stored], 1.0, np.dot(gates[step], inputs[step].T).ravel())
        _add(gradient[stored:head], 1.0, np.dot(gates[step], ones))
        by_state = np.dot(weights.T, gates[step]).ravel()
    for start, end in (0, stored), (head, len(theta) - classes):
        value += alpha / 2 * _dot(theta[start:end], theta[start:end])
        _add(gradient[start:end], alpha, theta[start:end])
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
    alpha: float,
    dropout: float,
) -> float:
    """Mean loss on `X` (features, rows) plus alpha/2 times the squared weights; its gradient goes into `gradient`."""
    if activation == LSTM_SEQUENCE:
        return _sequence_loss(theta, gradient, shapes, X, y, loss, alpha)
    inputs, slopes, start, rows = [X], [X], 0, X.shape[1]
    for layer in range(len(shapes)):
        wide, deep = shapes[layer, 0], shapes[layer, 1]
        sums = np.dot(theta[start : start + wide * deep].reshape(wide, deep), inputs[layer])
        start += wide * deep
        for unit in range(wide):
            bias = theta[start + unit]
            for row in range(rows):
                sums[unit, row] += bias
        start += wide
        slopes.append(sums)
        if layer < len(shapes) - 1:
            inputs.append(_activate(sums, activation))
            if layer == max(len(shapes) - 3, 0) and dropout > 0:
                _drop_out(inputs[-1], sums, dropout)

    value, ones = _output_loss(slopes[-1], y, loss), np.ones(rows, f32)
    for layer in range(len(shapes) - 1, -1, -1):
        wide, deep, delta = shapes[layer, 0], shapes[layer, 1], slopes[layer + 1]
        start -= wide
        np.dot(delta, ones, gradient[start : start + wide])
        start -= wide * deep
        weights, by_weight = theta[start : start + wide * deep], gradient[start : start + wide * deep]
        np.dot(delta, inputs[layer].T, by_weight.reshape(wide, deep))
        if alpha > 0:
            value += alpha / 2 * _dot(weights, weights)
            _add(by_weight, alpha, weights)
        if layer > 0:
            back = np.dot(weights.reshape(wide, deep).T, delta).ravel()
            for gate in slopes[layer].reshape(-1, len(back)):
                for n in range(len(back)):
                    gate[n] *= back[n]
    return value


@_compile
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return np.float64(np.dot(a, b))


@_compile
def _add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    scale = f32(factor)
    for n in range(len(target)):
        target[n] += scale * source[n]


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
    gradient, mean, variance = np.empty_like(theta), moments[0], moments[1]
    for first in range(0, len(order), batch_size):
        rows = min(batch_size, len(order) - first)
        batch, labels = np.empty((X.shape[1], rows), f32), np.empty(rows, np.int64)
        for row in range(rows):
            source = order[first + row]
            labels[row] = y[source]
            for feature in range(X.shape[1]):
                batch[feature, row] = X[source, feature]
        loss_and_gradient(theta, gradient, shapes, batch, labels, activation, loss, alpha, dropout)
        steps += 1
        step = f32(rate * np.sqrt(1 - 0.999**steps) / (1 - 0.9**steps))
        for n in range(len(theta)):
            slope = gradient[n] + f32(1e-15)  # keeps the moments of a dead unit clear of subnormal numbers
            mean[n] = f32(0.9) * mean[n] + f32(0.1) * slope
            variance[n] = f32(0.999) * variance[n] + f32(0.001) * slope * slope
            theta[n] -= step * mean[n] / (np.sqrt(variance[n]) + f32(1e-8))
    return steps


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
    value = loss_and_gradient(theta, gradient, shapes, X, y, activation, loss, alpha, 0.0)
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
            reached = loss_and_gradient(theta, gradient, shapes, X, y, activation, loss, alpha, 0.0)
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
