"""Put a report's sections on a page."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from .. import __version__
from ..estimators.bagged import Bagged
from ..formats.atomic import replacing
from ..inspection.evaluation import evaluate
from ..inspection.models import fitted_model
from ..inspection.scores import TRAINING, Evaluation


@dataclass(frozen=True)
class Report:
    """A page of `html` that needs no other file and runs no script. A notebook shows it.

    >>> Report("<p>All is well.</p>").save("report.html")
    """

    html: str = field(repr=False)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page. If that fails, an old file stays whole."""
        with replacing(Path(path)) as draft:
            draft.write_text(self.html, "utf-8")

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 50rem; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def make_report(
    model: Any,
    X: Any,
    y: Any,
    *,
    title: str = "Model report",
    notes: Sequence[str] = (),
    other_score: tuple[str, Evaluation] | None = None,
    positive: Any = None,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
) -> Report:
    """Say in words and pictures how good a forest is, whether it overfits, whether it has enough
    trees, what drives it, and which rows look wrong. It needs the `report` extra.

    Parameters
    ----------
    X, y, sample_weight, groups
        The training rows, which are judged out of bag, or else test rows.

    title, notes
        The heading, and any warnings to put under it.

    other_score : (str, Evaluation)
        Some other rows in words, such as "the latest rows", and a score on them to lead with.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from quickwood import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> make_report(RandomForestClassifier().fit(X, y), X, y).save("iris.html")
    """
    import jinja2

    from .sections import write_sections
    from .subject import Subject

    forest, rows = fitted_model(model, Bagged), {"sample_weight": sample_weight, "groups": groups}
    if forest.n_outputs_ > 1:
        raise ValueError(f"A report is on a model of one output, not {forest.n_outputs_}.")
    result = evaluate(forest, X, y, positive=positive, **rows)
    if result.rows == TRAINING:
        cause = "Without bootstrap=True every tree saw these rows. Report on test rows instead."
        raise ValueError(result.verdict if result.share_seen else cause)
    subject = Subject(forest, X, y, rows, result, other_score)
    template = Path(__file__).with_name("page.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        title=title,
        subtitle=subject.describe(),
        notes=notes,
        sections=write_sections(subject),
        version=__version__,
    )
    return Report(page)
