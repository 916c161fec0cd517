"""The map of image features (Chen et al., Figure 3)."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.selection import MISSING
from cohortlens.errors import NotEstimable
from cohortlens.stats.bootstrap import Interval
from cohortlens.transfer.design import COMBINED
from cohortlens.transfer.embedding import Embedding
from cohortlens.transfer.evaluation import TransferResult
from cohortlens.transfer.labels import Label
from cohortlens_app import theme
from cohortlens_app.figures.audit.boxes import OUTCOMES, RIGHT, WRONG
from cohortlens_app.figures.audit.forest import NEUTRAL, Line, forest
from cohortlens_app.figures.audit.wording import with_limits
from cohortlens_app.figures.drawing import Drawing, Images
from cohortlens_app.figures.style import Style, group_styles, new_figure
from cohortlens_app.figures.text import escape

OUTCOME, ERROR = "(outcome)", "(error)"
MOST_POINTS = 150_000
_MOST_VECTOR_POINTS = 5000
"""Beyond this the browser needs WebGL to stay smooth, at the price of a bitmap in exports."""


@dataclass(frozen=True)
class FeatureMap:
    """An embedding with the label and the study that can colour it, where the cohorts allow those."""

    embedding: Embedding
    label: Label | None
    study: TransferResult | None


@dataclass(frozen=True)
class _Cloud:
    name: str
    members: NDArray[np.bool_]
    colour: str
    symbol: str


def _by_attribute(sample: Sample, attribute: str | None, label: Label | None) -> list[_Cloud]:
    """Colour shows the group. With a label, filled marks are positive and hollow ones negative."""
    groups, styles = sample.groups(attribute), group_styles(sample, attribute)
    parts = [(name, (groups == name).to_numpy(), styles[name]) for name in groups.cat.categories]
    parts.append((MISSING, groups.isna().to_numpy(), NEUTRAL))
    if label is None:
        return [_Cloud(name, members, style.colour, style.symbol) for name, members, style in parts]
    classes = [("positive", label.truth, ""), ("negative", label.known & ~label.truth, "-open")]
    return [
        cloud
        for name, members, style in parts
        for cloud in (
            *(
                _Cloud(f"{name}, {word}", members & inside, style.colour, style.symbol + end)
                for word, inside, end in classes
            ),
            _Cloud(f"{name}, no label", members & ~label.known, style.colour, "x-thin-open"),
        )
    ]


def _by_outcome(
    sample: Sample, study: TransferResult | None, train: str | None, colour: str
) -> tuple[list[_Cloud], str]:
    if study is None:
        raise NotEstimable(
            "Outcomes need two populations that share a label. Colour by an attribute instead."
        )
    design = study.predictions.design
    row = study.cell(train or (COMBINED if COMBINED in design.rows else design.rows[0])).train
    scores, truth = np.full(len(sample), np.nan), np.zeros(len(sample), bool)
    scores[design.positions], truth[design.positions] = (
        study.predictions.scores[design.rows.index(row)],
        design.truth,
    )
    tested, called = ~np.isnan(scores), scores >= study.threshold
    clouds = [_Cloud("not tested", ~tested, theme.translucent(NEUTRAL.colour, 0.4), "circle-open")]
    if colour == ERROR:
        clouds += [
            _Cloud("right", tested & (truth == called), RIGHT, "circle-open"),
            _Cloud("wrong", tested & (truth != called), WRONG, "square"),
        ]
    else:
        clouds += [
            _Cloud(
                name,
                tested & (truth == label) & (called == call),
                RIGHT if label == call else WRONG,
                ("circle" if label == call else "square") + ("" if label else "-open"),
            )
            for (label, call), name in sorted(OUTCOMES.items(), key=lambda item: item[0][0] != item[0][1])
        ]
    return clouds, f"the outcome for {design.label} of the model trained on {row}"


def _origin_sentence(embedding: Embedding, sample: Sample) -> str:
    origin = embedding.origin.dropna(subset="auroc")
    if origin.empty:
        thin = len(embedding.origin) > 0
        return (
            f"There are too few patients to test whether the features tell {sample.by} apart."
            if thin
            else f"All images share one {sample.by}, so there is no origin to predict."
        )
    best = origin.loc[origin["auroc"].idxmax()]
    other = "the rest" if len(embedding.origin) > 1 else sample.groups().cat.categories[-1]
    found = with_limits(Interval(best["auroc"], best["auroc_low"], best["auroc_high"]))
    return f"The features alone tell {best['group']} from {other} with an AUROC of {found}."


def _notes(embedding: Embedding) -> tuple[str, ...]:
    if embedding.method != "UMAP":
        return ("There are too few images for UMAP; these are the first two principal components.",)
    crowded = len(embedding.points) > MOST_POINTS
    return (
        (f"A random {MOST_POINTS:,} of the images are drawn; the download holds them all.",)
        if crowded
        else ()
    )


def feature_map(result: FeatureMap, sample: Sample, colour: str | None, train: str | None) -> Drawing:
    """Every image as a point."""
    embedding = result.embedding
    if colour in (OUTCOME, ERROR):
        clouds, shows = _by_outcome(sample, result.study, train, colour)
    else:
        label = None if colour or (result.label and result.label.attribute == sample.by) else result.label
        clouds, shows = (
            _by_attribute(sample, colour, label),
            (colour or sample.by) + (f" and {label.title}" if label else ""),
        )
    clouds = [cloud for cloud in clouds if cloud.members.any()]
    names = pd.Series(
        pd.Categorical.from_codes(
            np.argmax([cloud.members for cloud in clouds], axis=0), [cloud.name for cloud in clouds]
        )
    )
    drawn = np.random.default_rng(0).permutation(len(sample)) < MOST_POINTS
    members = [np.flatnonzero(cloud.members & drawn) for cloud in clouds]

    figure = new_figure(x=f"{embedding.method} 1", y=f"{embedding.method} 2", height=440)
    trace = go.Scatter if len(sample) <= _MOST_VECTOR_POINTS else go.Scattergl
    size = float(np.clip(130 / np.sqrt(len(sample)), 2.5, 9))
    # The axes have no unit, so 16 bits place a point, and halve what the browser is sent.
    spots = embedding.points - embedding.points.min(axis=0)
    spots = (spots * (65_535 / max(spots.max(), 1e-9))).astype(np.uint16)
    # These tell the page which preview to show on hover.
    numbers = sample.rows["row"].to_numpy() * len(sample.cohorts) + sample.rows["cohort"].cat.codes.to_numpy()
    for cloud, at in zip(clouds, members, strict=True):
        figure.add_trace(
            trace(
                x=spots[at, 0],
                y=spots[at, 1],
                ids=numbers[at].astype(np.int32),
                mode="markers",
                marker={"color": cloud.colour, "symbol": cloud.symbol, "size": size, "opacity": 0.8},
                name=escape(cloud.name),
                hoverinfo="name",
                hoverlabel_namelength=-1,
            )
        )
    bare = {"showticklabels": False, "showgrid": False, "showline": True}
    figure.update_layout(
        dragmode="lasso", xaxis=bare, yaxis=bare, showlegend=True, legend_itemsizing="constant"
    )
    return Drawing(
        sentence=(
            f"Images that look alike to the network lie close together; marks show {shows}. "
            f"{_origin_sentence(embedding, sample)}"
        ),
        data=pd.DataFrame({"x": embedding.points[:, 0], "y": embedding.points[:, 1], "group": names}),
        figure=figure,
        caption=(
            f"{embedding.method} of {embedding.features} features. Distances between clusters have no unit."
        ),
        notes=_notes(embedding),
        opens=lambda trace, point: Images(clouds[trace].name, members[trace][point : point + 1]),
        per_image=True,
    )


def origin(result: FeatureMap, sample: Sample) -> Drawing:
    """How well the features tell each group from the rest."""
    table, styles, groups = result.embedding.origin, group_styles(sample), sample.groups()
    lines = [
        Line(
            "",
            row.group,
            found := Interval(row.auroc, row.auroc_low, row.auroc_high),
            with_limits(found),
            styles.get(row.group, Style.nth(0)),
            aside=row.reason,
            images=partial(Images, row.group, np.flatnonzero(groups == row.group)),
        )
        for row in table.itertuples()
    ]
    sentence = _origin_sentence(result.embedding, sample)
    if not lines:
        return Drawing(sentence=sentence, data=table)
    lowest = min([0.47, *table["auroc_low"].dropna()]) - 0.02
    return Drawing(
        sentence=sentence,
        data=table,
        caption=(
            f"Logistic head on {result.embedding.features} features, out of fold; 95% patient-bootstrap "
            "intervals, widened by √2."
        ),
        **forest(lines, axis="AUROC against the rest", rule=0.5, limits=(lowest, 1.01)),
    )
