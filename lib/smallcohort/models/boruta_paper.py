"""The four classifiers of Zafari et al. (2021). The paper gives its network in full, and no grid for the others."""

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from smallcohort.data.encoding import TableEncoder
from smallcohort.models.dense import DenseClassifier
from smallcohort.models.forest import ForestClassifier
from smallcohort.models.model import Model

ONE_TO_TWO = make_pipeline(TableEncoder("ordinal"), MinMaxScaler((1, 2)))

FOREST = Model(
    "Random forest", ForestClassifier(100), {"min_samples_leaf": [5, 1], "max_features": ["sqrt", 0.5]}, ONE_TO_TWO
)
SVM = Model("SVM", SVC(), {"C": [10, 100, 1000], "gamma": [0.003, 0.03, 0.3]}, ONE_TO_TWO)
LOGISTIC = Model(
    "Logistic regression", LogisticRegression(solver="newton-cholesky"), {"C": [10, 100, 1000]}, ONE_TO_TWO
)
NETWORK = Model(
    "Neural network",
    DenseClassifier(
        hidden=(105, 70),
        activation="identity",
        dropout=0.4,
        loss="squared",
        solver="adam",
        learning_rate=0.0005,
        batch_size=47,
        epochs=200,
    ),
    prepare=ONE_TO_TWO,
)
MODELS = [FOREST, SVM, LOGISTIC, NETWORK]
