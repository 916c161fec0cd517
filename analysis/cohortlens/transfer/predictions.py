"""What either mode hands to the evaluation: every model's scores on the tested images."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cohortlens.models.recipe import BACKBONE_TITLES, Recipe
from cohortlens.transfer.design import Design, Model


@dataclass(frozen=True)
class Fit:
    """One network of paper mode. `scores` are for its validation images, and empty until it has finished."""

    model: str
    fold: int
    training_loss: tuple[float, ...] = ()
    validation_loss: tuple[float, ...] = ()
    scores: tuple[float, ...] = ()


@dataclass(frozen=True)
class Predictions:
    """`scores` is (rows of the matrix, images of the design), NaN where an image is not tested.

    Quick mode keeps `heads`, the (models, folds, features) weights of its logistic heads. Paper mode keeps
    the id of its `run`, all `fits`, and for each model the fold that was `chosen` for testing.
    """

    design: Design
    recipe: Recipe
    scores: NDArray[np.float64]
    heads: NDArray[np.float32] | None = None
    run: str | None = None
    fits: tuple[Fit, ...] = ()
    chosen: tuple[int, ...] = ()

    def fold_scores(self, model: Model, fold: int) -> NDArray[np.float64]:
        """A fold's scores on its own held-out images, `design.validation(model, fold)`."""
        if self.run:
            return np.array(
                next(fit.scores for fit in self.fits if (fit.model, fit.fold) == (model.name, fold))
            )
        return np.asarray(self.scores[self.design.rows.index(model.row), self.design.validation(model, fold)])

    @property
    def method(self) -> str:
        """The mode and backbone, for captions."""
        backbone = BACKBONE_TITLES[self.recipe.backbone]
        return f"Paper mode, fine-tuned {backbone}" if self.run else f"Quick mode, frozen {backbone}"
