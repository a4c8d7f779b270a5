"""A weighted vote of regressors."""

from smallcohort.models.voting.regressor import WeightedVotingRegressor

__all__ = ["WeightedVotingRegressor"]
