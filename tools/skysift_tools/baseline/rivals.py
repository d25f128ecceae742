"""Each classical pair of features and classifier, fitted on one set of blocks and scored on another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from skimage.feature import hog
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skysift_engines.networks import PATCH_PX
from skysift_tools.baseline.blocks import BLOCK_PX, Blocks

Features = Callable[[list[np.ndarray]], np.ndarray]

COMPONENTS, WORDS = 100, 200
# A block is too small and smooth for a corner detector, so words are taken on a grid.
_GRID = [cv2.KeyPoint(x, y, 6, 0) for x in range(10, BLOCK_PX - 9, 6) for y in range(10, BLOCK_PX - 9, 6)]
# An SVM's time grows with the square of this.
MOST_TRAINING_BLOCKS = 6000


@dataclass(frozen=True)
class Row:
    features: str
    classifier: str
    average_precision: float
    recall_at_p90: float


def compare(training: Blocks, held_out: Blocks, codes: Features, verifier: Features) -> Iterator[Row]:
    """`codes` and `verifier` take blocks enlarged to the verifier's patches."""
    chosen = np.random.default_rng(0).permutation(len(training.pixels))[:MOST_TRAINING_BLOCKS]
    blocks, truth = [training.pixels[n] for n in chosen], np.array(training.is_person)[chosen]

    def row(features: str, classifier: str, scores: np.ndarray) -> Row:
        precision, recall, _ = precision_recall_curve(held_out.is_person, scores)
        average = average_precision_score(held_out.is_person, scores)
        return Row(features, classifier, average, recall[precision >= 0.9].max())

    classifiers = {
        "SVM": make_pipeline(StandardScaler(), SVC(class_weight="balanced")),
        "logistic regression": make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=500)),
        "random forest": RandomForestClassifier(200, min_samples_leaf=3, n_jobs=-1, random_state=0),
    }
    rivals: list[tuple[str, Features, list[str]]] = [
        ("HOG, PCA", _hog_components(blocks), list(classifiers)),
        ("SIFT words", _bag_of_words(blocks, _sift), list(classifiers)),
        ("ORB words", _bag_of_words(blocks, _orb), list(classifiers)),
        ("CNN codes", lambda blocks: codes(_enlarged(blocks)), ["SVM"]),
    ]
    for name, describe, kinds in rivals:
        known, unknown = describe(blocks), describe(held_out.pixels)
        for kind in kinds:
            fitted = classifiers[kind].fit(known, truth)
            scores = fitted.decision_function(unknown) if kind == "SVM" else fitted.predict_proba(unknown)[:, 1]
            yield row(name, kind, scores)
    yield row("The verifier", "", verifier(_enlarged(held_out.pixels)))


def _enlarged(blocks: list[np.ndarray]) -> list[np.ndarray]:
    return [cv2.resize(block, (PATCH_PX, PATCH_PX), interpolation=cv2.INTER_CUBIC) for block in blocks]


def _hog_components(training: list[np.ndarray]) -> Features:
    def gradients(blocks: list[np.ndarray]) -> np.ndarray:
        return np.array([hog(block, 9, (7, 7), (2, 2), channel_axis=2) for block in blocks])

    components = PCA(min(COMPONENTS, len(training)), random_state=0).fit(gradients(training))
    return lambda blocks: components.transform(gradients(blocks))


def _bag_of_words(training: list[np.ndarray], describe: Callable[[np.ndarray], np.ndarray]) -> Features:
    sample = np.concatenate([describe(block) for block in training[:1000]])
    words = MiniBatchKMeans(min(WORDS, len(sample)), n_init=1, random_state=0).fit(sample)

    def bags(blocks: list[np.ndarray]) -> np.ndarray:
        spoken = words.predict(np.concatenate([describe(block) for block in blocks])).reshape(len(blocks), -1)
        return np.sqrt([np.bincount(each, minlength=WORDS) for each in spoken])

    return bags


def _sift(block: np.ndarray) -> np.ndarray:
    return cv2.SIFT.create().compute(block, _GRID)[1]


def _orb(block: np.ndarray) -> np.ndarray:
    """As single bits, between which the squared distance is Hamming's."""
    packed = cv2.ORB.create(edgeThreshold=8, patchSize=15).compute(block, _GRID)[1]
    return np.unpackbits(np.asarray(packed, np.uint8), axis=1).astype(np.float32)
