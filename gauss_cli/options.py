"""The methods' options and the files' layouts: the one home of their defaults."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from gauss_cli import limits

BasisName = Literal["HAD", "SYM", "ICA"]
BASES: tuple[BasisName, ...] = get_args(BasisName)
# The second paper's five come first.
CLASSIFIERS = ("W", "L", "nL", "SVM", "P", "own", "majority", "tuned-SVM", "boosting")
PAPER_CLASSIFIERS = CLASSIFIERS[:5]

P_RANGE = (0.2, 4.0)
Exponent = Annotated[float, Field(ge=P_RANGE[0], le=P_RANGE[1])]


class Options(BaseModel):
    """A group of settings that is checked once and never changes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class ImageLayout(Options):
    """How an array file holds an image."""

    key: str | None = Field(
        None, description="The array's name, in a `.mat`, `.npz` or `.h5` file that has several."
    )
    band_axis: int | None = Field(
        None,
        ge=-3,
        le=2,
        description="An array's band axis. By default the last, if that is clear.",
    )
    shape: tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="[height, width], for arrays that hold each band as one flat vector."
    )


class TableLayout(Options):
    """How a file's cells are laid out."""

    header: bool | None = Field(
        None, description="Whether a row of names is above the data. By default, from the cells."
    )
    delimiter: str | None = Field(
        None,
        pattern=r"^(.|tab|whitespace)$",
        description="One character, `tab` or `whitespace`. By default, from the first rows.",
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark. By default from the first rows, if that is clear."
    )
    thousands: Literal[".", ",", " ", "'"] | None = Field(
        None, description="The mark that groups digits, if any."
    )
    encoding: str = Field("utf-8-sig", description="A text file's encoding, such as `cp1252`.")
    sheet: str | None = Field(None, description="The sheet, in a workbook with several tables.")
    missing_marks: list[str] | None = Field(
        None,
        description="What marks a gap besides an empty cell. By default ?, NA, N/A, #N/A, NaN, "
        "null, a dash and a full stop.",
    )


class TableReading(TableLayout):
    """What a table's columns mean, and what to do with its gaps."""

    label: int | str | None = Field(
        None,
        description="The class column, by name or by position from 0. By default the one column "
        "that holds text or is named label, class or target; failing that, y.",
    )
    drop: list[int | str] = Field([], description="Columns that are not features.")
    categorical: list[int | str] | Literal["auto"] | None = Field(
        None,
        description="Columns that hold categories, or `auto` for every text column. ARFF's "
        "nominals always do, unless they look like numbers and a list leaves them out.",
    )
    group: int | str | None = Field(
        None, description="A column whose values never stand on both sides of a split."
    )
    missing: Literal["refuse", "drop", "impute"] = Field(
        "refuse",
        description="What to do with a row that lacks a value. `impute` fills in the training "
        "rows' median or commonest category.",
    )
    label_case: Literal["keep", "ignore"] | None = Field(
        None, description="Whether labels that differ only in case are two classes or one."
    )
    relabel: dict[str, str] = Field({}, description="New names for labels, which may merge them.")
    rare_classes: Literal["refuse", "drop"] = Field(
        "refuse", description="What to do with a class that has fewer than two training rows."
    )


class CustomModel(Options):
    """A user's scikit-learn estimator."""

    estimator: str = Field(
        pattern=r"^[A-Za-z]\w*(\.\w+)*:[A-Za-z]\w*$",
        description="A scikit-learn estimator's class, as `module:Class`.",
    )
    params: dict[str, Any] = Field({}, description="Its parameters.")

    @property
    def is_scikit_learns(self) -> bool:
        """Whether importing it runs no code of a stranger's."""
        return self.estimator.replace(":", ".").split(".")[0] == "sklearn"


class IcaOptions(Options):
    """The fit of the ICA basis."""

    start: Literal["SYM", "fastica"] = Field(
        "SYM", description="The first rotation. The paper starts from FastICA, which is slower."
    )
    p: Exponent = Field(0.8, description="The exponent of the cost that ICA minimises.")
    tolerance: float = Field(
        1e-4, gt=0, description="Stop when iterations lower the cost by less than this fraction."
    )
    max_iterations: int = Field(300, ge=1, description="Stop here, with a warning.")


class LpOptions(Options):
    """The factorial and the Lp-spherical models."""

    p: Exponent | None = Field(
        None, description="A fixed p for every model. By default each takes its best."
    )
    components: int = Field(5, ge=1, le=50, description="Gaussians in the mixture for log r.")


class FilterOptions(Options):
    """The optimisation of filters in cOPT."""

    tolerance: float = Field(
        2e-4, gt=0, description="Stop when a round gains fewer bits per component than this."
    )
    max_rounds: int = Field(
        40, ge=1, description="Rounds of filter steps and a radial fit. Stop here, with a warning."
    )


class DivisiveOptions(Options):
    """The training of dnICA."""

    steps: int = Field(1000, ge=1, description="Adam steps.")
    batch: int = Field(500, ge=1, description="Rows in a step.")
    subtract: bool = Field(
        True, description="Subtract a linear prediction from each response before dividing it."
    )


class CausalOptions(Options):
    """The network and the training of `causal`."""

    steps: int = Field(2000, ge=1, description="Training steps. More keep lowering the loss.")
    width: int = Field(96, ge=1, le=1024, description="The network's channels.")
    depth: int = Field(2, ge=0, le=16, description="The network's blocks.")
    batch_pixels: int = Field(
        4096, ge=1, le=2**20, description="Pixels in a step, rounded to whole patches."
    )
    rate: float = Field(0.005, gt=0, le=0.1, description="The highest learning rate.")


class CouplingOptions(Options):
    """The sizes and the training of `coupling`."""

    layers: int | None = Field(
        None, ge=0, le=64, description="Coupling layers. By default from the number of rows."
    )
    centres: int | None = Field(
        None, ge=1, le=1024, description="Kernels in a layer. By default from the number of rows."
    )
    steps: int | None = Field(
        None, ge=1, description="Training steps. By default from the number of rows."
    )
    jitter: float | None = Field(
        None,
        gt=0,
        le=10,
        description="The training noise, in kernel widths. By default 0.35 to 0.45 with labels; "
        "without, it is chosen on held-out training rows.",
    )
    likelihood_weight: float = Field(
        1.0,
        ge=0,
        le=1000,
        description="β: the weight of the likelihood against the classification loss. More gives "
        "a better density and more Gaussian classes, at some cost in accuracy.",
    )


class ElasticOptions(Options):
    """The grids and the solver of G and accG."""

    grid: Literal["scale-free", "paper"] = Field(
        "scale-free", description="The rule for the cell size. The paper's depends on units."
    )
    cell_size: float = Field(
        1.0, gt=0, le=4, description="c: a scale-free cell's side, in kernel bandwidths."
    )
    max_nodes: int = Field(
        50_000,
        ge=1,
        le=limits.STATIC_NODES,
        description="G's budget. c is raised, to 4 at most, until the grid fits.",
    )
    max_adaptive_nodes: int = Field(
        20_000,
        ge=1,
        le=limits.ADAPTIVE_NODES,
        description="accG's budget. τ is raised until the grid fits.",
    )
    refine: Literal["data", "both"] = Field(
        "both",
        description="What accG counts in a box: the training points alone, as in the paper, or "
        "also those that the Gaussian classes expect there.",
    )
    alpha: float = Field(0.2, gt=0, description="α: the weight of the elastic energy.")
    mu: float = Field(1.0, gt=0, description="The Lamé constant μ.")
    lam: float = Field(0.0, ge=0, description="The Lamé constant λ.")
    solver: Literal["lbfgs", "fixed-point"] = Field(
        "lbfgs", description="`fixed-point` is the paper's iteration, with damping."
    )
    coarse_to_fine: bool = Field(
        False, description="Solve accG level by level, each from the last, as the paper does."
    )
    tolerance: float = Field(
        1e-5, gt=0, description="Stop when iterations lower the cost by less than this fraction."
    )
    max_iterations: int = Field(500, ge=1, description="Stop a solve here, with a warning.")
    reduce: Literal["pca", "lda"] | None = Field(
        None, description="Reduce the dimension before G and accG, which then have no inverse."
    )
    dimensions: int = Field(
        2,
        ge=1,
        le=limits.GRID_DIMENSIONS,
        description="Dimensions that `reduce` keeps. LDA gives at most one fewer than the classes.",
    )


class FlowOptions(Options):
    """When `flow` stops adding layers."""

    max_layers: int = Field(40, ge=0, description="The most ridge layers.")
    patience: int = Field(4, ge=1, description="Stop after this many layers without a gain.")
    max_error_rise: float | None = Field(
        0.5,
        ge=0,
        description="Leave out a part that raises L's or nL's error on held-out training rows "
        "by more points than this. `null` keeps whatever makes the classes more Gaussian.",
    )
