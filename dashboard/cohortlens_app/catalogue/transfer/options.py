"""Options of the cross-population analyses. The audit shares those for the label and the metric."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Self

from cohortlens.cohorts.sample import Sample
from cohortlens.models.recipe import BACKBONE_TITLES, Backbone, Recipe
from cohortlens.stats.metrics import METRIC_NAMES, Metric
from cohortlens.transfer.design import COMBINED, SAME_SIZE
from cohortlens.transfer.study import Mode, Protocol
from cohortlens_app.catalogue.options import Option, Seed
from cohortlens_app.figures.transfer.embedding import ERROR, OUTCOME

_PAPER = ("mode", "paper")

# The pages draw the hidden options in a toolbar of their own, as some choices follow from others.
LabelName = Annotated[str | None, Option("Label", "The attribute to predict.", control="hidden")]
Positive = Annotated[
    tuple[str, ...],
    Option(
        "Positive values", "Values of the label, or a range LOW..HIGH, that count as yes.", control="hidden"
    ),
]
BlankIsNegative = Annotated[bool, Option("Blank labels are negative", "Otherwise their images are left out.")]
ShownMetric = Annotated[
    Metric, Option("Metric", "The metric to draw.", names=dict(METRIC_NAMES.items()), display=True)
]
BackboneName = Annotated[
    Backbone,
    Option(
        "Backbone",
        "The paper used ResNet-152, which wants a GPU.",
        names=dict(BACKBONE_TITLES.items()),
        control="hidden",
    ),
]


def _models(sample: Sample) -> list[str]:
    return [*_populations(sample), COMBINED, SAME_SIZE]


def _populations(sample: Sample) -> list[str]:
    return list(sample.groups().cat.categories) if sample.by in sample.comparable() else []


@dataclass(frozen=True)
class ProtocolOptions:
    """What is learned and how."""

    label: LabelName = None
    positive: Positive = ()
    blank_is_negative: BlankIsNegative = False
    mode: Annotated[
        Mode,
        Option(
            "Mode",
            "quick fits a head on frozen features; paper fine-tunes the network.",
            names={"quick": "Quick", "paper": "Paper"},
            control="hidden",
        ),
    ] = "quick"
    backbone: BackboneName = "resnet18"
    weights: Annotated[
        Path | None,
        Option(
            "Local weights",
            "A .safetensors file for the backbone, in place of the download.",
            unset="ImageNet",
        ),
    ] = None
    epochs: Annotated[int, Option("Epochs", "At most this many.", when=_PAPER, low=1, high=1000)] = (
        Recipe.epochs
    )
    patience: Annotated[
        int,
        Option(
            "Patience",
            "Stop after this many epochs without a lower validation loss.",
            when=_PAPER,
            low=1,
            high=1000,
        ),
    ] = Recipe.patience
    batch_size: Annotated[
        int, Option("Batch size", "Images in one training step.", when=_PAPER, low=4, high=512)
    ] = Recipe.batch_size
    learning_rate: Annotated[
        float, Option("Learning rate", "The step size of SGD.", when=_PAPER, low=1e-6, high=1)
    ] = Recipe.learning_rate
    seed: Seed = 0

    @property
    def protocol(self) -> Protocol:
        recipe = Recipe(
            backbone=self.backbone,
            weights=str(self.weights.resolve()) if self.weights else None,
            epochs=self.epochs,
            patience=self.patience,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
        )
        return Protocol(
            label=self.label,
            positive=self.positive,
            blank_is_negative=self.blank_is_negative,
            mode=self.mode,
            recipe=recipe,
        )

    @classmethod
    def of(cls, other: object) -> Self:
        """These options, with the values of the fields of the same name in `other`."""
        shared: dict[str, Any] = {
            field.name: getattr(other, field.name) for field in fields(cls) if hasattr(other, field.name)
        }
        return cls(**shared)


@dataclass(frozen=True)
class ScoringOptions(ProtocolOptions):
    examination: Annotated[
        str | None,
        Option(
            "Score by",
            "Where labels describe an examination, the attribute that identifies it, or patient. Its "
            "highest image counts.",
            lambda sample: ["patient", *(name for name in ("study", "eye") if name in sample.attributes)],
            unset="Image",
        ),
    ] = None
    local_patients: Annotated[
        int, Option("Local patients", "How many patients a threshold is set again on.", low=2, high=500)
    ] = 20


@dataclass(frozen=True)
class TransferOptions(ScoringOptions):
    metric: ShownMetric = "auroc"
    threshold: Annotated[
        float,
        Option(
            "Threshold",
            "Any other value than 0.5 is exploratory.",
            low=0,
            high=1,
            step=0.01,
            control="slider",
            display=True,
        ),
    ] = 0.5
    train: Annotated[
        str | None,
        Option(
            "Trained on", "The cell's row.", _models, unset="Largest loss", control="hidden", display=True
        ),
    ] = None
    test: Annotated[
        str | None,
        Option(
            "Tested on",
            "The cell's column.",
            _populations,
            unset="Largest loss",
            control="hidden",
            display=True,
        ),
    ] = None


@dataclass(frozen=True)
class ErrorOptions(ScoringOptions):
    train: Annotated[
        str | None, Option("Trained on", "The cell's row.", _models, unset="Largest loss", control="hidden")
    ] = None
    test: Annotated[
        str | None,
        Option("Tested on", "The cell's column.", _populations, unset="Largest loss", control="hidden"),
    ] = None


@dataclass(frozen=True)
class EmbeddingOptions(ProtocolOptions):
    colour: Annotated[
        str | None,
        Option(
            "Colour by",
            f"An attribute, {OUTCOME} or {ERROR}.",
            lambda sample: [OUTCOME, ERROR, *sample.comparable()],
            names={OUTCOME: "Outcome", ERROR: "Right or wrong"},
            unset="Origin",
            display=True,
        ),
    ] = None
    train: Annotated[
        str | None,
        Option("Outcomes of", "The model whose outcomes are shown.", _models, unset=COMBINED, display=True),
    ] = None


@dataclass(frozen=True)
class PreprocessingOptions:
    image: Annotated[str | None, Option("Image", "Its file name or path.", unset="File name")] = None
    example: Annotated[
        int, Option("Another image", "Steps on from the named or the first image.", low=0, control="next")
    ] = 0


@dataclass(frozen=True)
class RunsOptions:
    metric: ShownMetric = "auroc"
