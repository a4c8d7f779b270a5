"""RiskModel's additive member: Bayesian linear regression that learns how many of its terms matter.

Each coefficient is drawn from one of five normal distributions, from negligible to dominant, and the share of each is
learnt too. So it acts like best-subset regression when one earlier grade says it all, and like ridge when many
columns say a little. The sampler reads only cross-products, so its cost does not grow with the rows.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from smallcohort.models.risk.prior import Prior
from smallcohort.models.risk.terms import Terms
from smallcohort.optional import compiled

# A coefficient's prior variance, as a multiple of the noise variance.
VARIANCES = np.array([1e-4, 2e-3, 1e-2, 6e-2, 1.0])
# Dirichlet counts over those variances, for each `Family` of terms.
PRIOR_COUNTS = np.array(
    [
        [2.0, 3.0, 3.0, 1.0, 0.4],  # trends and blanks
        [8.0, 2.0, 0.7, 0.2, 0.05],  # bends and steps
        [3.0, 3.0, 2.0, 0.5, 0.1],  # categories
        [10.0, 1.0, 0.4, 0.1, 0.02],  # pairs
        [1.0, 1.0, 1.0, 1.0, 0.5],  # the common factor
    ]
)
BURN_IN, SWEEPS = 20, 100
CHUNK_ROWS = 1024  # their terms stay in the processor's cache
MOST_TERMS_KEPT = 700  # with more, a fold's cross-products are worked out twice, to save memory
LEAST_NOISE = 1e-6  # keeps a perfect fit finite


class AdditiveFitter:
    """Fits the same terms to several centred `targets`, (rows, targets). It expands a few rows at a time."""

    def __init__(
        self,
        terms: Terms,
        codes: np.ndarray,
        targets: np.ndarray,
        folds: list[np.ndarray],
        random: np.random.Generator,
        weights: np.ndarray | None,
        prior: Prior,
    ) -> None:
        self.prior = prior
        self.roots = None if weights is None else np.sqrt(weights)
        self.terms, self.codes, self.targets, self.folds, self.random = terms, codes, targets, folds, random
        self.whole = terms.expand(codes) if len(codes) <= CHUNK_ROWS else None
        affordable = len(terms.families) <= MOST_TERMS_KEPT
        self.products = list(map(self._cross_products, folds)) if affordable else []
        self.total = sum(self.products or map(self._cross_products, folds))

    def fit(self, target: int) -> np.ndarray:
        """The coefficients for one target, from all rows."""
        return self._solve(self.total, len(self.codes), target)

    def cross_fit(self, target: int) -> tuple[np.ndarray, np.ndarray]:
        """Leave out each fold in turn: the mean coefficients, and each row's value from the fit that lacked it."""
        fits, held_out = [], np.empty(len(self.codes))
        for rows, products in zip(self.folds, self.products or map(self._cross_products, self.folds), strict=True):
            fits.append(self._solve(self.total - products, len(self.codes) - len(rows), target))
            for part, block in self._blocks(rows):
                held_out[part] = block @ fits[-1]
        return np.mean(fits, axis=0), held_out

    def _blocks(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for part in np.array_split(rows, len(rows) // CHUNK_ROWS + 1):
            yield part, self.terms.expand(self.codes[part]) if self.whole is None else self.whole[part]

    def _cross_products(self, rows: np.ndarray) -> Any:
        total = 0.0
        for part, block in self._blocks(rows):
            both = np.vstack([block.T, self.targets[part].T])
            if self.roots is not None:
                both *= self.roots[part]
            total += both @ both.T
        return total

    def _solve(self, products: Any, n_rows: int, target: int) -> np.ndarray:
        families = self.terms.families
        kept = np.append(np.arange(len(families)), len(families) + target)
        products = products[np.ix_(kept, kept)]
        fitted = _posterior_mean(products, n_rows, families, self.random)
        return self.prior.blend(fitted, products, n_rows, self.terms.is_plain, self.terms.is_mark)


def _posterior_mean(products: np.ndarray, n_rows: int, families: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Gibbs sampling. `products` holds the cross-products of the terms and, in the last place, the target."""
    sweeps, n_terms = BURN_IN + SWEEPS, len(families)
    spreads = VARIANCES / (1 + VARIANCES * products.diagonal()[:-1, None])
    # Drawn here, as numba takes a second to compile its own generators.
    kinds = random.random, random.standard_normal, random.standard_exponential
    by_term = np.array([draw((sweeps, n_terms)) for draw in kinds])
    for_noise = random.standard_gamma((n_rows + n_terms) / 2, sweeps)
    shares = np.vstack([PRIOR_COUNTS[None], random.standard_gamma(PRIOR_COUNTS, (sweeps, *PRIOR_COUNTS.shape)) + 1e-12])
    state, odds = np.zeros((3, n_terms)), np.empty(len(VARIANCES))
    state[2] = products[-1, :-1]
    noise = products[-1, -1] / n_rows + LEAST_NOISE
    _sample(products, families, spreads, np.sqrt(spreads / VARIANCES), by_term, for_noise, shares, noise, state, odds)
    return state[0]


@compiled(or_plain=True, nogil=True, error_model="numpy")
def _sample(
    products: np.ndarray,
    families: np.ndarray,
    spreads: np.ndarray,
    narrowing: np.ndarray,
    by_term: np.ndarray,
    for_noise: np.ndarray,
    shares: np.ndarray,
    noise: float,
    state: np.ndarray,
    odds: np.ndarray,
) -> None:
    """`state` holds each term's mean so far, its coefficient, and its product with the residual."""
    (n_terms, n_sizes), mean, coefficients, unexplained = spreads.shape, state[0], state[1], state[2]
    for sweep in range(len(for_noise)):
        penalty = 0.0
        for j in range(n_terms):
            # Weigh each prior variance by how well it explains what the other terms leave.
            signal = unexplained[j] + products[j, j] * coefficients[j]
            total, expected, strength = 0.0, 0.0, signal**2 / (2 * noise)
            for k in range(n_sizes):
                evidence = np.exp(strength * (spreads[j, k] - spreads[j, -1])) if k < n_sizes - 1 else 1.0
                odds[k] = shares[sweep, families[j], k] * narrowing[j, k] * evidence
                total += odds[k]
                expected += odds[k] * spreads[j, k] * signal
            if sweep >= BURN_IN:
                mean[j] += expected / total / SWEEPS  # conditional means average with less noise than draws

            # Draw one of the variances, then the coefficient.
            size, ticket = 0, by_term[0, sweep, j] * total
            while size < n_sizes - 1 and ticket > odds[size]:
                ticket -= odds[size]
                size += 1
            drawn = signal * spreads[j, size] + np.sqrt(noise * spreads[j, size]) * by_term[1, sweep, j]
            step, coefficients[j] = drawn - coefficients[j], drawn
            for i in range(n_terms):
                unexplained[i] -= products[j, i] * step
            shares[sweep + 1, families[j], size] += by_term[2, sweep, j]  # raises that gamma draw's count by one
            penalty += drawn**2 / VARIANCES[size]

        # Draw the noise variance.
        squared_error = products[-1, -1]
        for j in range(n_terms):
            squared_error -= coefficients[j] * (products[-1, j] + unexplained[j])
        noise = (squared_error * (squared_error > 0) + penalty) / (2 * for_noise[sweep]) + LEAST_NOISE
