"""What the estimators of mutual information return."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """One estimator's result, in nats.

    Attributes:
        low: The lower end of the 95% interval. It may be negative.
        high: The upper end. It is infinite if the rows can't bound the information.
        held_out: The mean on held-out rows, which is too low on average.
        p_value: The p-value of the hypothesis that the held-out mean is at most 0.
        model: A description of the estimator.
    """

    nats: float
    low: float
    high: float
    held_out: float
    p_value: float
    model: str


@dataclass(frozen=True)
class Information:
    """An estimate of mutual information, with a confidence interval and a test.

    Attributes
    ----------
    bits : float
        The estimate. If `high` is infinite, it is only a lower bound.
    low, high : float
        The ends of a 95% interval. `high` is infinite if the rows can't bound the information.
    p_value : float
        The p-value of the hypothesis that the two sides are independent, given any other columns.
    rows : int
        The number of rows that were used.
    independent_rows : int
        The effective sample size. It is below `rows` if the rows depend on each other.
    dependence : {"none", "series", "groups", "copies"}
        Why the rows depend on each other.
    model : str
        A description of the estimator that was chosen.
    history : int
        For transfer entropy, the number of past values of y that were given.
    """

    bits: float
    low: float
    high: float
    p_value: float
    rows: int
    independent_rows: int
    dependence: str
    model: str
    history: int = 0
