"""Compiled loops that grow and walk random-forest trees. `trees.py` is their interface.

They share one file because numba's cache does not notice a change to a function in another.

Classes and numbers take one path: row i adds `amount[i]` to output `channel[i]`. A class is 1 in its own channel and
a number is itself in channel 0, so the fall in squared error is the Gini gain in one case and the variance gain in
the other. Indices in hot loops are unsigned, which spares numba's check for negative ones.
"""

import numpy as np

from smallcohort.optional import compiled

MAX_BINS = 256
LINE = MAX_BINS + 8  # from one feature's bins to the next one's; at a power of two they would evict each other
LEAF = -1
ONE = np.uint64(1)
TREES_TOGETHER = 25  # that a block of rows goes down while it is in the processor's cache
WALKERS = 128  # rows that go down a tree in step, which leaves the processor no branch to guess
# A bin's tally packs two counts, so that one addition updates both: distinct rows above, bootstrap draws below.
ONE_ROW = 1 << 32
DRAWS = ONE_ROW - 1

kernel = compiled(or_plain=True, nogil=True, error_model="numpy")


@kernel
def _random_below(state: np.uint64, bound: int) -> tuple[np.uint64, np.uint64]:
    """One SplitMix64 step: the next state, and an integer in [0, bound)."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, ((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)


@kernel
def bootstrap(seed: np.uint64, draws: int, units: np.ndarray, counts: np.ndarray) -> np.uint64:
    """Fill `counts` with how often the tree with this seed draws each row, and return the generator's state.

    Rows with the same number in `units`, counted in order of appearance, are drawn together. Empty means each alone.
    """
    n_units = 0 if len(units) else len(counts)
    for unit in units:
        n_units = max(n_units, unit + 1)
    for row in range(len(counts)):
        counts[row] = 0
    for _ in range(draws):
        seed, drawn = _random_below(seed, n_units)
        counts[drawn] += 1
    for row in range(len(units) - 1, -1, -1):  # backwards, so that no unit's count is overwritten before it is read
        counts[row] = counts[units[row]]
    return seed


@kernel
def grow(
    codes: np.ndarray,
    bin_counts: np.ndarray,
    bin_range: np.ndarray,
    channel: np.ndarray,
    amount: np.ndarray,
    seeds: np.ndarray,
    draws: int,
    units: np.ndarray,
    min_leaf: int,
    max_depth: int,
    max_features: int,
    sizes: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    weight: np.ndarray,
    gain: np.ndarray,
) -> None:
    """Grow one tree for each seed, breadth first, filling `sizes` and the node arrays that follow it."""
    n_rows, n_features = codes.shape
    n_outputs = value.shape[1]
    counts = np.empty(n_rows, np.int64)
    rows, spill = np.empty(n_rows, np.uint64), np.empty(n_rows, np.uint64)
    order, occupied = np.empty(n_features, np.uint64), np.empty(n_features * LINE, np.uint64)
    first, last, depth = np.empty(2 * n_rows, np.int64), np.empty(2 * n_rows, np.int64), np.empty(2 * n_rows, np.int64)
    total, below = np.empty(n_outputs), np.zeros(n_outputs)
    tally, sums = np.zeros(n_features * LINE, np.int64), np.zeros(n_outputs * n_features * LINE)
    plane = np.uint64(len(tally))

    root = 0
    for tree in range(len(seeds)):
        state = bootstrap(seeds[tree], draws, units, counts)
        in_bag = 0
        for i in range(n_rows):
            rows[in_bag] = i
            in_bag += counts[i] > 0
        for j in range(n_features):
            order[j] = j
        first[0], last[0], depth[0] = 0, in_bag, 0
        node, n_nodes = -1, 1

        while node + 1 < n_nodes:
            node += 1
            at, start, size = root + node, np.uint64(first[node]), last[node] - first[node]

            # Store the node as a leaf.
            for k in range(n_outputs):
                total[k] = 0.0
            drawn, mixed, head = 0, False, rows[start]
            for u in range(np.uint64(size)):
                row = rows[start + u]
                drawn += counts[row]
                total[channel[row]] += amount[row] * counts[row]
                mixed |= (channel[row] != channel[head]) | (amount[row] != amount[head])
            unsplit = 0.0
            for k in range(n_outputs):
                value[at, k] = total[k] / drawn
                unsplit += total[k] * value[at, k]
            feature[at], threshold[at], left[at], weight[at], gain[at] = LEAF, 0.0, LEAF, drawn, 0.0
            if not mixed or size < 2 * min_leaf or depth[node] >= max_depth:
                continue

            # Try `max_features` random features, and more while all of them are constant here.
            best, best_place, tried, n_occupied = -1.0, np.uint64(0), 0, np.uint64(0)
            while n_occupied == tried < n_features:
                begun, tried = tried, min(max(max_features, tried + 1), n_features)
                for place in range(begun, tried):
                    state, step = _random_below(state, n_features - place)
                    pick = step + np.uint64(place)
                    order[place], order[pick] = order[pick], order[place]
                # Row by row: down one feature, each addition would wait for the last one to the same bin.
                for u in range(np.uint64(size)):
                    row = rows[start + u]
                    mark, share, slot = ONE_ROW + counts[row], amount[row] * counts[row], channel[row] * plane
                    for t in range(np.uint64(begun), np.uint64(tried)):
                        code = t * np.uint64(LINE) + np.uint64(codes[row, order[t]])
                        tally[code] += mark
                        sums[slot + code] += share
                for t in range(np.uint64(begun), np.uint64(tried)):
                    line, column, begin = t * np.uint64(LINE), order[t], n_occupied
                    if 8 * size < bin_counts[column]:  # few rows in many bins: sorting them beats a scan
                        for u in range(np.uint64(size)):
                            code, spot = line + np.uint64(codes[rows[start + u], column]), begin + u
                            while spot > begin and occupied[spot - ONE] > code:
                                occupied[spot] = occupied[spot - ONE]
                                spot -= ONE
                            occupied[spot] = code
                        n_occupied += ONE
                        for u in range(begin + ONE, begin + np.uint64(size)):
                            occupied[n_occupied] = occupied[u]
                            n_occupied += np.uint64(occupied[u] != occupied[n_occupied - ONE])
                    else:
                        for u in range(line, line + np.uint64(bin_counts[column])):
                            occupied[n_occupied] = u
                            n_occupied += np.uint64(tally[u] != 0)

            # Sweep the cut through one feature after another, emptying the bins. Nothing here needs a branch.
            passed, leading = 0, 0.0  # the first output's sum so far stays in a register
            for b in range(n_occupied):
                code = occupied[b]
                passed += tally[code]
                leading += sums[code]
                tally[code], sums[code], goes_on = 0, 0.0, passed >> 32 < size
                squares_left, squares_right = leading * leading, (total[0] - leading) * (total[0] - leading)
                for k in range(ONE, np.uint64(n_outputs)):
                    so_far = below[k] + sums[k * plane + code]
                    below[k], sums[k * plane + code] = so_far * goes_on, 0.0
                    squares_left += so_far * so_far
                    squares_right += (total[k] - so_far) * (total[k] - so_far)
                score = squares_left / (passed & DRAWS) + squares_right / (drawn - (passed & DRAWS))
                better = (min_leaf <= passed >> 32) & (passed >> 32 <= size - min_leaf) & (score > best)
                best, best_place = score if better else best, np.uint64(b) if better else best_place
                passed, leading = passed if goes_on else 0, leading * goes_on
            if best < 0:
                continue
            best_feature = order[occupied[best_place] // np.uint64(LINE)]
            best_low = occupied[best_place] % np.uint64(LINE)
            best_high = occupied[best_place + ONE] % np.uint64(LINE)

            # A stable partition keeps rows ascending, so large tables are read in memory order.
            n_left, n_right = np.uint64(0), np.uint64(0)
            for u in range(np.uint64(size)):
                row = rows[start + u]
                goes_left = codes[row, best_feature] <= best_low
                rows[start + n_left], spill[n_right] = row, row
                n_left += np.uint64(goes_left)
                n_right += np.uint64(not goes_left)
            middle = start + n_left
            for u in range(n_right):
                rows[middle + u] = spill[u]

            low, high = bin_range[best_feature, best_low, 1], bin_range[best_feature, best_high, 0]
            midpoint = low / 2 + high / 2
            threshold[at] = midpoint if midpoint < high else low  # neighbouring floats have nothing between them
            feature[at], left[at], gain[at] = best_feature, n_nodes, max(best - unsplit, 0.0)
            first[n_nodes], last[n_nodes], depth[n_nodes] = start, middle, depth[node] + 1
            first[n_nodes + 1], last[n_nodes + 1], depth[n_nodes + 1] = middle, last[node], depth[node] + 1
            n_nodes += 2

        sizes[tree] = n_nodes
        root += n_nodes


@kernel
def add_leaves(
    X: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    seeds: np.ndarray,
    draws: int,
    units: np.ndarray,
    sums: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Add each tree's leaf to `sums` and 1 to `votes`, for the rows outside its `draws` (all rows when that is 0)."""
    counts, outside = np.empty(len(X), np.int64), np.empty((TREES_TOGETHER, len(X)), np.bool_)
    rows, nodes, leaves = np.empty(WALKERS, np.uint64), np.empty(WALKERS, np.uint64), np.empty(WALKERS, np.uint64)
    for first in range(0, len(roots), TREES_TOGETHER):
        together = min(TREES_TOGETHER, len(roots) - first)
        for tree in range(together):
            bootstrap(seeds[first + tree], draws, units, counts)
            for row in range(len(X)):
                outside[tree, row] = counts[row] == 0
        for start in range(0, len(X), WALKERS):
            block = X[start : start + WALKERS]
            for tree in range(together):
                root, walking = roots[first + tree], np.uint64(0)
                for row in range(len(block)):
                    rows[walking], nodes[walking], leaves[row] = row, root, root
                    walking += np.uint64(outside[tree, start + row] & (feature[root] != LEAF))
                while walking:
                    n_rows, walking = walking, np.uint64(0)
                    for i in range(n_rows):
                        at, walker = nodes[i], rows[i]
                        child = np.uint64(root + left[at] + (block[walker, np.uint64(feature[at])] > threshold[at]))
                        rows[walking], nodes[walking], leaves[walker] = walker, child, child
                        walking += np.uint64(feature[child] != LEAF)
                for row in range(len(block)):
                    if outside[tree, start + row]:
                        votes[start + row] += 1
                        for k in range(value.shape[1]):
                            sums[start + row, k] += value[leaves[row], k]


@kernel
def add_permutation_losses(
    X: np.ndarray,
    targets: np.ndarray,
    sources: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    seeds: np.ndarray,
    draws: int,
    units: np.ndarray,
    rises: np.ndarray,
) -> None:
    """Add to `rises[tree, source]` the rise in out-of-bag mean squared error when that source's columns are permuted.

    Only the sources on a row's path can change its leaf, so only those are walked again, from their first split.
    """
    counts, outside, donors = np.empty(len(X), np.int64), np.empty(len(X), np.int64), np.empty(len(X), np.int64)
    forks, last_seen = np.empty(rises.shape[1], np.uint64), np.zeros(rises.shape[1], np.int64)
    visit = 0
    for tree in range(len(roots)):
        state = bootstrap(seeds[tree], draws, units, counts)
        root, n_outside = roots[tree], 0
        for row in range(len(X)):
            if counts[row] == 0:
                state, swap = _random_below(state, n_outside + 1)
                outside[n_outside], donors[n_outside] = row, donors[swap]
                donors[swap] = row
                n_outside += 1

        for i in range(n_outside):
            row, donor = outside[i], donors[i]
            visit += 1
            leaf, n_forks = np.uint64(root), 0
            while feature[leaf] != LEAF:
                column = np.uint64(feature[leaf])
                goes_right = X[row, column] > threshold[leaf]
                if goes_right != (X[donor, column] > threshold[leaf]) and last_seen[sources[column]] != visit:
                    last_seen[sources[column]], forks[n_forks] = visit, leaf
                    n_forks += 1
                leaf = np.uint64(root + left[leaf] + goes_right)

            for fork in range(n_forks):
                at = forks[fork]
                source = sources[feature[at]]
                while feature[at] != LEAF:
                    column = np.uint64(feature[at])
                    giver = donor if sources[column] == source else row
                    at = np.uint64(root + left[at] + (X[giver, column] > threshold[at]))
                rise = 0.0
                for k in range(value.shape[1]):
                    rise += (value[at, k] - targets[row, k]) ** 2 - (value[leaf, k] - targets[row, k]) ** 2
                rises[tree, source] += rise / n_outside
