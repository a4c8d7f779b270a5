"""Networks that embed each column."""

from smallcohort.models.token_networks.classifiers import EmbeddingNetwork, FTTransformer

__all__ = ["EmbeddingNetwork", "FTTransformer"]
