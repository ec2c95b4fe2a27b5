"""A report's first question: how good the model is."""

from .. import plot
from ..inspection.scores import TEST, Evaluation, title_of
from ..inspection.text import show_value
from ..kernels.language.memory import Array
from .figures import Picture, Section, Table, draw
from .subject import Subject

MEANINGS = {
    "accuracy": "share of rows predicted rightly",
    "precision": "when it names the class, how often it is right",
    "recall": "share of the class that it finds",
    "f1": "precision and recall in one number",
    "auc": "chance of ranking a row of the class above another",
    "average_precision": "precision over all thresholds",
    "log_loss": "surprise at the true class; lower is better",
    "r2": "share of the variation explained",
    "rmse": "size of the error, stressing large ones",
    "mae": "mean size of the error",
    "mse": "mean squared error",
}


def quality(subject: Subject) -> Section:
    _, result = subject.leading
    how_to_read = (
        "After ± comes the standard error: other such rows would mostly score within twice that. "
        f"{result.about_classes}"
    )
    if result.rows != TEST:
        how_to_read = (
            "Out of bag means that each row is judged only by the trees that never saw it. "
            f"{how_to_read}"
        )
    rows = [(title_of(n), s, s.shown(s.baseline), MEANINGS[n]) for n, s in result.scores.items()]
    tables = [Table(["Score", "Model", "Guessing", "Meaning"], rows)]
    if result.confusion_matrix is None:
        caption = "Each dot is a row. The nearer the dotted line, the better the prediction."
        pictures = [draw(plot.predictions, result, caption)]
    else:
        tables.append(_class_table(result, result.confusion_matrix.sum(axis=1)))
        pictures = _class_pictures(result)
    paragraphs = [result.verdict, how_to_read]
    return Section(
        "How good is it?", _answer(result), result.beats_guessing, paragraphs, tables, pictures
    )


def _answer(result: Evaluation) -> str:
    if not result.by_class:
        mae = result.mae
        return (
            f"It is off by {mae.shown(mae)} on average; always guessing the mean is off by "
            f"{mae.shown(mae.baseline)}."
        )
    answer = (
        f"It is right for {result.accuracy:.1%} of rows; always naming the commonest class gets "
        f"{result.accuracy.baseline:.1%}."
    )
    if result.positive is not None:
        positive = show_value(result.positive)
        answer += f" It finds {result.recall:.0%} of the rows that are {positive}."
    return answer


def _class_table(result: Evaluation, sizes: Array) -> Table:
    rows = [
        (show_value(name), show_value(size), scores["precision"], scores["recall"])
        for (name, scores), size in zip(result.by_class.items(), sizes, strict=True)
    ]
    return Table(["Class", "Rows", "Precision", "Recall"], rows, "Scores for each class")


def _class_pictures(result: Evaluation) -> list[Picture]:
    n_classes = len(result.by_class)
    n_bars = min(n_classes, 15) if n_classes > 10 else 0  # many classes need a taller picture
    confusion = "What each class was taken for. The diagonal is right."
    calibration = "On the dotted line, a probability of 70% comes true 70% of the time."
    return [
        draw(plot.confusion_matrix, result, confusion, n_bars),
        draw(plot.calibration, result, calibration),
        draw(plot.roc, result, "The nearer the top left corner, the better. Guessing is dotted."),
        draw(plot.precision_recall, result, "Finding more of a class costs more false alarms."),
    ]
