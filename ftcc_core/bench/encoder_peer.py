"""The usual way to classify with few labels: a pretrained sentence encoder under a logistic regression."""

import pickle
from collections.abc import Sequence

import numpy as np

from ftcc_core.bench.scikit_peers import Scikit, sklearn
from ftcc_core.members.spec import MemberSpec
from ftcc_core.plugin.options import Option

ENCODER_OPTIONS = [Option("model", str, None, "The encoder: a name on the Hugging Face Hub, or a folder")]


class EncoderPeer(Scikit):
    """The vectors come from the `embed` plugin, so both run the same file. The size leaves the encoder out."""

    def __init__(self, model: str | None = None) -> None:
        self.member = MemberSpec.parse(f"embed:model={model}" if model else "embed").with_files()
        steps = [sklearn("preprocessing.FunctionTransformer", self.encode)]
        super().__init__(steps, sklearn("linear_model.LogisticRegression", alpha=0.05, max_iter=300))

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        return self.member.call("vectors", texts=texts, scratch={}, n_jobs=1)

    def warm_up(self) -> None:
        self.encode(["a text"])

    def size(self) -> int:
        return len(pickle.dumps(self.estimator))
