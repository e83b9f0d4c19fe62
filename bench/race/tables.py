"""Results as Markdown. A figure that misses its goal is in bold and says so."""

from collections.abc import Sequence
from math import isnan, nan
from statistics import geometric_mean

from .machine import Rates
from .results import OURS, OWN_UNITS, SYRK, Entry, Results

OWN_UNITS_GOAL = 1.3
GROWTH_GOAL = 3.0
SYRK_GOAL = 1.3  # stands in for the worst-workload goal where one SYRK is most of the peer's time
PEAK_GOAL = 2e9  # bytes
GRAM_MATRICES = 4  # the "few" in the memory allowance


def cell(entry: Entry | None) -> str:
    """Seconds, and in brackets the worst gap."""
    if entry is None:
        return "not run"
    if entry.status == "failed":
        return "failed"
    if entry.status == "capped":
        return f"> {entry.seconds:.2g}"
    if entry.status == "wrong":
        return f"wrong ({entry.seconds:.3g})"
    text = f"{entry.seconds:.3g}" + ("" if isnan(entry.gap) else f" ({abs(entry.gap):.0e})")
    return text if entry.valid else f"**{text}, uncertified**"


def _times(ratio: float, met: bool, miss: str = "misses") -> str:
    if isnan(ratio):
        return "none"
    return f"{ratio:.2f}×" if met else f"**{ratio:.2f}×, {miss}**"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _name(entry: Entry) -> list[str]:
    return [entry.workload, f"{entry.rows:,} × {entry.cols:,}"]


def _at_syrk_speed(results: Results, ours: Entry) -> bool:
    syrk, peer = results.get(ours.workload, 0, SYRK), results.fastest_peer(ours.workload, 1024)
    if not (syrk and peer and ours.valid):
        return False
    return syrk.seconds > peer.seconds / 2 and ours.seconds <= SYRK_GOAL * syrk.seconds


def _summary(results: Results, entries: list[Entry], goals: tuple[float, float], met: bool) -> str:
    ratios = {entry.workload: results.speed_up(entry) for entry in entries}
    if missing := [name for name, ratio in ratios.items() if isnan(ratio)]:
        return f"**No mean: there is no valid comparison on {', '.join(missing)}.**"
    mean, worst = geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    return (
        f"Geometric mean of {len(ratios)}: {_times(mean, mean >= goals[0])} (goal {goals[0]:g}×). "
        f"Worst: {_times(ratios[worst], met)} on {worst} (goal {goals[1]:g}×)."
    )


def race(
    results: Results, entries: list[Entry], peers: Sequence[str], goals: tuple[float, float]
) -> str:
    """`goals` are the geometric mean and the worst speed-up to reach."""
    syrks = {e.workload: e for e in results.of((e.workload for e in entries), 0, SYRK)}
    rows, all_met = [], True
    for ours in entries:
        ratio, peer = results.speed_up(ours), results.fastest_peer(ours.workload, ours.n_lambdas)
        met = ratio >= goals[1] or _at_syrk_speed(results, ours)
        all_met &= met
        bound = "> " if peer and peer.status == "capped" else ""
        row = [*_name(ours), cell(ours)]
        row += [cell(results.get(ours.workload, ours.n_lambdas, name)) for name in peers]
        row += [f"{peer.solver}, {peer.mode}, {peer.threads} thr." if peer else "none"]
        row += [bound + _times(ratio, met and ratio >= 1, "slower" if ratio < 1 else "misses")]
        if syrk := syrks.get(ours.workload):
            row += [cell(syrk), f"{ours.seconds / syrk.seconds:.2f}×"]
        rows.append(row)
    header = ["Workload", "n × p", entries[0].solver, *peers, "Fastest peer", "Speed-up"]
    header += ["One SYRK", "lassogrid / SYRK"] if syrks else []
    return f"{table(header, rows)}\n\n{_summary(results, entries, goals, all_met)}"


def _against_raced(results: Results, entries: list[Entry], title: str, goal: float) -> str:
    rows = []
    for entry in entries:
        raced = results.get(entry.workload, 1024, OURS)
        ratio = entry.seconds / raced.seconds if raced and raced.valid and entry.valid else nan
        rows.append([*_name(entry), cell(raced), cell(entry), _times(ratio, ratio <= goal)])
    return table(["Workload", "n × p", "As raced, 1,024 λ", title, f"Ratio (goal {goal:g}×)"], rows)


def own_units(results: Results, workloads: Sequence[str]) -> str:
    entries = results.of(workloads, 1024, OWN_UNITS)
    return _against_raced(results, entries, "Own units", OWN_UNITS_GOAL)


def growth(results: Results, workloads: Sequence[str]) -> str:
    return _against_raced(results, results.of(workloads, 8192, OURS), "8,192 λ", GROWTH_GOAL)


def _result_bytes(entry: Entry) -> int:
    # A value and an index per coefficient, eight columns of 8 bytes and a flag per λ, p scales.
    return 12 * entry.nonzeros + 65 * entry.n_lambdas + 8 * entry.cols


def memory(entries: list[Entry]) -> str:
    rows = []
    for entry in entries:
        x, result = 8 * entry.rows * entry.cols, _result_bytes(entry)
        gram = 8 * min(entry.cols, max(256, 3 * entry.most_active)) ** 2
        beyond, allowed = entry.peak_bytes - result, x / 2 + GRAM_MATRICES * gram
        sizes = [f"{size / 1e6:.1f}" for size in (x, result, gram, beyond, allowed)]
        share = _times(beyond / allowed if entry.valid else nan, beyond <= allowed)
        rows.append([*_name(entry), f"{entry.n_lambdas:,}", *sizes, share])
    header = ["Workload", "n × p", "λ", "X", "Result", "Gram", "Peak beyond", "Allowed", "Share"]
    return table(header, rows)


def peak(entries: list[Entry]) -> str:
    rows = []
    for entry in entries:
        sizes = [f"{size / 1e6:,.0f}" for size in (_result_bytes(entry), entry.peak_bytes)]
        share = entry.peak_bytes / PEAK_GOAL if entry.valid else nan
        rows.append([*_name(entry), f"{entry.most_active:,}", *sizes, _times(share, share < 1)])
    header = ["Workload", "n × p", "Most active", "Result, MB", "Peak beyond X, MB"]
    return table([*header, f"Share of {PEAK_GOAL / 1e9:g} GB"], rows)


def floor(entries: list[Entry], rates: Rates) -> str:
    rows = []
    for entry in entries:
        flops = entry.rows * entry.ever_active**2 + entry.most_active**3 / 3
        moved = 8 * entry.rows * entry.cols + _result_bytes(entry)
        seconds = flops / rates.flops + moved / rates.bandwidth
        counts = [f"{entry.ever_active:,}", f"{entry.most_active:,}"]
        work = [f"{flops / 1e9:.3g}", f"{moved / 1e6:.0f}", f"{seconds:.3g}"]
        ratio = _times(entry.seconds / seconds if entry.valid else nan, True)
        rows.append([*_name(entry), *counts, *work, cell(entry), ratio])
    header = ["Workload", "n × p", "E", "A", "GFlop", "MB", "Floor", "lassogrid", "Over the floor"]
    return (
        f"Measured here with NumPy: GEMM {rates.flops / 1e9:.0f} GFlop/s, and "
        f"{rates.bandwidth / 1e9:.1f} GB/s in a matrix-vector product on 1 GiB.\n\n"
        + table(header, rows)
    )
