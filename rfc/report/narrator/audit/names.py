"""The user's own names for their columns, groups and clusters, as parts of a sentence."""

from rfc.datasets.table import listing
from rfc.judging.audit_answer import CLUSTERER, DATA, SEGMENTS, Answer, Cell, Segment, Shift
from rfc.report.blocks import Code
from rfc.report.privacy.suppression import STEP

_STANDING_FOR = {DATA: "your table", SEGMENTS: "a column of it with the present clusters", CLUSTERER: "your clusterer"}


def name(value: object) -> str:
    return listing([value])


def column(answer: Answer) -> str:
    """The protected one, such as "sex"."""
    return name(" & ".join(map(str, answer.data.group_columns)) or "group")


def cluster(answer: Answer, cell: Cell | Segment | Shift) -> str:
    return f"{name(answer.data.clusters_column or 'cluster')} {name(cell.cluster)}"


def members(answer: Answer, cell: Cell | Shift) -> str:
    """Such as "people whose sex is F". An intersection, or a group such as age<30, is left to speak for itself."""
    columns = [cell.attribute] if cell.attribute else answer.data.group_columns
    if len(columns) != 1 or str(columns[0]) in str(cell.group):
        return f"people in the group {name(cell.group)}"
    return f"people whose {name(columns[0])} is {name(cell.group)}"


def balance(value: float, rough: bool) -> str:
    """A rough one was cut to the step below."""
    return f"{value:.2f} to {min(value + STEP, 1):.2f}" if rough else f"{value:.3f}"


def command(caption: str, text: str) -> Code:
    """With the meaning of what the reader must fill in."""
    blanks = [f"{word} stands for {meaning}." for word, meaning in _STANDING_FOR.items() if word in text.split()]
    return Code(" ".join([caption, *blanks]).strip(), text)
