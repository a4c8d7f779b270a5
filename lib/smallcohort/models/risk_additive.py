"""RiskModel's additive member: Bayesian linear regression that learns how many of its terms matter.

Each coefficient is drawn from one of five normal distributions, from negligible to dominant, and the share of each is
learnt too (as in BayesR, Erbe et al. 2012). So it acts like best-subset regression when one earlier grade says it
all, and like ridge when many columns say a little. It reads only cross-products, which makes more folds cheap.
"""

import numpy as np
from numba import njit

from smallcohort.models.risk_terms import TREND, Terms

# A coefficient's prior variance, as a multiple of the noise variance.
VARIANCES = np.array([1e-4, 2e-3, 1e-2, 6e-2, 1.0])
# Dirichlet counts over those variances, for each family of terms.
PRIOR_COUNTS = np.array(
    [
        [2.0, 3.0, 3.0, 1.0, 0.4],  # trends and blanks
        [8.0, 2.0, 0.7, 0.2, 0.05],  # bends and steps
        [3.0, 3.0, 2.0, 0.5, 0.1],  # categories
        [1.0, 1.0, 1.0, 1.0, 0.5],  # the common factor
    ]
)
BURN_IN, SWEEPS = 20, 100


def cross_fit(
    terms: Terms, codes: np.ndarray, target: np.ndarray, folds: list[np.ndarray], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a centred `target` without each fold in turn: the mean coefficients, and each row's out-of-fold value."""

    def cross_products(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        block = terms.expand(codes[rows])
        both = np.column_stack([block, target[rows]])
        return block, both.T @ both

    total = sum(cross_products(rows)[1] for rows in folds)
    mixing = _with_common_factor(total, terms.families == TREND, len(target))
    families = np.append(terms.families, 3)
    coefficients, held_out = np.zeros(len(terms.families)), np.empty(len(target))
    for rows in folds:
        block, own = cross_products(rows)
        products = mixing.T @ (total - own) @ mixing
        fitted = mixing[:-1, :-1] @ _posterior_mean(products, len(target) - len(rows), families, random)
        held_out[rows] = block @ fitted
        coefficients += fitted / len(folds)
    return coefficients, held_out


def _with_common_factor(total: np.ndarray, is_trend: np.ndarray, n_rows: int) -> np.ndarray:
    size = len(is_trend)
    values, vectors = np.linalg.eigh(total[:-1, :-1][np.ix_(is_trend, is_trend)] / n_rows)
    loadings = np.zeros(size + 1)
    loadings[:-1][is_trend] = vectors[:, -1] / np.sqrt(max(values[-1], 1e-12))
    return np.insert(np.eye(size + 1), size, loadings, axis=1)


@njit(cache=True, nogil=True, error_model="numpy")
def _posterior_mean(products: np.ndarray, n_rows: int, families: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Gibbs sampling. `products` holds the cross-products of the terms and, in the last place, the target."""
    n_terms, n_sizes = len(families), len(VARIANCES)
    coefficients, mean = np.zeros(n_terms), np.zeros(n_terms)
    unexplained = products[-1].copy()  # each term's product with the residual
    noise = products[-1, -1] / n_rows + 1e-6
    shares, odds, spread = PRIOR_COUNTS.copy(), np.empty(n_sizes), np.empty(n_sizes)
    for sweep in range(BURN_IN + SWEEPS):
        counts, penalty = PRIOR_COUNTS.copy(), 0.0
        for j in range(n_terms):
            signal = unexplained[j] + products[j, j] * coefficients[j]
            for k in range(n_sizes):
                spread[k] = VARIANCES[k] / (1 + VARIANCES[k] * products[j, j])
            total, expected = 0.0, 0.0
            for k in range(n_sizes):
                evidence = np.exp(signal**2 * (spread[k] - spread[-1]) / (2 * noise))
                odds[k] = shares[families[j], k] * np.sqrt(spread[k] / VARIANCES[k]) * evidence
                total += odds[k]
                expected += odds[k] * spread[k] * signal
            if sweep >= BURN_IN:
                mean[j] += expected / total / SWEEPS  # conditional means average with less noise than draws

            size, ticket = 0, random.random() * total
            while size < n_sizes - 1 and ticket > odds[size]:
                ticket -= odds[size]
                size += 1
            drawn = signal * spread[size] + np.sqrt(noise * spread[size]) * random.standard_normal()
            step, coefficients[j] = drawn - coefficients[j], drawn
            for i in range(n_terms):
                unexplained[i] -= products[j, i] * step
            counts[families[j], size] += 1
            penalty += drawn**2 / VARIANCES[size]

        squared_error = products[-1, -1]
        for j in range(n_terms):
            squared_error -= coefficients[j] * (products[-1, j] + unexplained[j])
        noise = (max(squared_error, 0.0) + penalty) / (2 * random.standard_gamma((n_rows + n_terms) / 2)) + 1e-6
        for family in range(len(counts)):
            for k in range(n_sizes):
                shares[family, k] = random.standard_gamma(counts[family, k]) + 1e-12
    return mean
