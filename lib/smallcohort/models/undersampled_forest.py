"""The random forest of Zanellati et al., grown on a sample with as many students of one class as of the other."""

import numpy as np

from smallcohort.data.encoding import TableEncoder
from smallcohort.models.balanced import BalancedClassifier
from smallcohort.models.forest import ForestClassifier


class UndersampledForest(BalancedClassifier):
    """A forest on all of the smaller class and as many random rows of the larger. The defaults are the paper's.

    `max_samples` is the share of those rows that each tree draws, and `max_features` the share of one-hot columns
    tried at each split.

    Attributes
    ----------
    forest_ : ForestClassifier, on the output of `encoder_`
    feature_importances_ : each original column's share of the fall in impurity
    """

    def __init__(
        self,
        n_estimators: int = 50,
        max_depth: int | None = 11,
        max_samples: float = 0.3,
        max_features: float = 0.6,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_samples = max_samples
        self.max_features = max_features
        self.random_state = random_state

    def _encoder(self) -> TableEncoder:
        return TableEncoder(categories="onehot", impute="median")

    def _learn(self, codes: np.ndarray, target: np.ndarray) -> None:
        from imblearn.under_sampling import RandomUnderSampler

        sample = RandomUnderSampler(random_state=self.random_state).fit_resample(codes, target)
        self.forest_ = ForestClassifier(**self.get_params()).fit(*sample)
        self.feature_importances_ = np.bincount(self.encoder_.sources_, self.forest_.feature_importances_)

    def _second_class(self, codes: np.ndarray) -> np.ndarray:
        return self.forest_.predict_proba(codes)[:, 1]
