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
        self.roots = np.ones(len(codes)) if weights is None else np.sqrt(weights)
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
            both = np.vstack([block.T, self.targets[part].T]) * self.roots[part]
            total += both @ both.T
        return total

    def _solve(self, products: Any, n_rows: int, target: int) -> np.ndarray:
        families = self.terms.families
        kept = np.append(np.arange(len(families)), len(families) + target)
        products = products[np.ix_(kept, kept)]
        fitted = _posterior_mean(products, n_rows, families, self.random)
        return self.prior.blend(fitted, products, n_rows, self.terms.is_plain, self.terms.is_mark)


@compiled(or_plain=True, nogil=True, error_model="numpy")
def _posterior_mean(products: np.ndarray, n_rows: int, families: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Gibbs sampling. `products` holds the cross-products of the terms and, in the last place, the target."""
    n_terms, n_sizes = len(families), len(VARIANCES)
    coefficients, mean = np.zeros(n_terms), np.zeros(n_terms)
    unexplained = products[-1].copy()  # each term's product with the residual
    noise = products[-1, -1] / n_rows + LEAST_NOISE
    shares, odds = PRIOR_COUNTS.copy(), np.empty(n_sizes)
    spreads, narrowing = np.empty((n_terms, n_sizes)), np.empty((n_terms, n_sizes))
    for j in range(n_terms):
        for k in range(n_sizes):
            spreads[j, k] = VARIANCES[k] / (1 + VARIANCES[k] * products[j, j])
            narrowing[j, k] = np.sqrt(spreads[j, k] / VARIANCES[k])
    for sweep in range(BURN_IN + SWEEPS):
        counts, penalty = PRIOR_COUNTS.copy(), 0.0
        for j in range(n_terms):
            # Weigh each prior variance by how well it explains what the other terms leave.
            signal = unexplained[j] + products[j, j] * coefficients[j]
            total, expected, strength = 0.0, 0.0, signal**2 / (2 * noise)
            for k in range(n_sizes):
                evidence = np.exp(strength * (spreads[j, k] - spreads[j, -1])) if k < n_sizes - 1 else 1.0
                odds[k] = shares[families[j], k] * narrowing[j, k] * evidence
                total += odds[k]
                expected += odds[k] * spreads[j, k] * signal
            if sweep >= BURN_IN:
                mean[j] += expected / total / SWEEPS  # conditional means average with less noise than draws

            # Draw one of the variances, then the coefficient.
            size, ticket = 0, random.random() * total
            while size < n_sizes - 1 and ticket > odds[size]:
                ticket -= odds[size]
                size += 1
            drawn = signal * spreads[j, size] + np.sqrt(noise * spreads[j, size]) * random.standard_normal()
            step, coefficients[j] = drawn - coefficients[j], drawn
            for i in range(n_terms):
                unexplained[i] -= products[j, i] * step
            counts[families[j], size] += 1
            penalty += drawn**2 / VARIANCES[size]

        # Draw the noise variance, then each family's shares.
        squared_error = products[-1, -1]
        for j in range(n_terms):
            squared_error -= coefficients[j] * (products[-1, j] + unexplained[j])
        noise = (max(squared_error, 0.0) + penalty) / (2 * random.standard_gamma((n_rows + n_terms) / 2)) + LEAST_NOISE
        for family in range(len(counts)):
            for k in range(n_sizes):
                shares[family, k] = random.standard_gamma(counts[family, k]) + 1e-12
    return mean
