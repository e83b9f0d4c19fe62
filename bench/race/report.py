"""The race's Markdown page and its chart."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from . import chart, machine
from .heat import CAP_MARGIN, WRONG_EXCESS
from .results import Results
from .suites import SUITES

KEY = (
    "Times are seconds; in brackets is the worst relative duality gap, recomputed from the "
    "coefficients. lasso_path (enet_path where α < 1), LARS, sparse_encode and the estimators are "
    "scikit-learn's. "
    "Each peer is shown in its best "
    'mode (from a Gram matrix, or "naive") and thread count. "> t" was stopped after t seconds, '
    f'at least {CAP_MARGIN}× the fastest valid peer. "wrong" had an objective more than '
    f"{WRONG_EXCESS:.0%} off and is ruled out."
)


def write(
    folder: Path,
    plan: Mapping[str, Sequence[str]],
    results: Results,
    facts: Sequence[str],
    warnings: Sequence[str],
    sections: Mapping[str, str],
) -> str:
    """`plan` has the workloads that each suite ran, and `sections` more text by its title.
    Returns the Markdown."""
    parts = ["# lassogrid against its peers", *(f"**{warning}**" for warning in warnings)]
    parts += ["\n".join(f"- {fact}" for fact in (machine.describe(), *facts)), KEY]
    panels = {}
    for name, workloads in plan.items():
        suite = SUITES[name]
        parts += [f"## {suite.title}", suite.note, suite.table(results, workloads)]
        if suite.charted:
            panels[suite.title] = suite.charted(results, workloads)
    parts += [f"## {title}\n\n{text}" for title, text in sections.items()]
    (folder / "race.svg").unlink(missing_ok=True)
    if panels:
        chart.draw(folder / "race.svg", panels, results, "\n".join([machine.describe(), *warnings]))
    page = "\n\n".join(filter(None, parts)) + "\n"
    (folder / "race.md").write_text(page, encoding="utf-8")
    return page
