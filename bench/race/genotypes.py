"""A generated PLINK .bed, fitted to so many features by lassogrid's command and by adelie.

    python -m race.genotypes [--samples N] [--markers P] [--features K] [--threads T] FOLDER

lassogrid runs at its defaults, and its time includes reading the .bed and writing the result.
adelie gets its own SNP format, made beforehand, and its default grid as far as lassogrid's went.
Only its solve is timed. Both have their last model's objective recomputed here.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FAMILIES = "gaussian", "binomial"
LINKED, SHARED = 10, 0.7  # markers in a run, and the calls that each has from the one before
MISSING, HERITABILITY, CAUSAL = 0.005, 0.5, 0.005
BLOCK = 5000  # markers decoded at a time
COPIES = np.array([2, -9, 1, 0], np.int8)  # by code; adelie takes any negative value as missing
CODES = np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3  # of each byte
PEER_LAMBDAS, PEER_RATIO = 100, 0.01


def _byte_table(frequency: float) -> NDArray[np.uint8]:
    """Turns a uniform uint16 into four calls in Hardy-Weinberg proportions."""
    called = np.array([frequency**2, 0, 2 * frequency * (1 - frequency), (1 - frequency) ** 2])
    chances = ((1 - MISSING) * called + [0, MISSING, 0, 0])[CODES].prod(axis=1)
    return np.searchsorted(chances.cumsum(), (np.arange(2**16) + 0.5) / 2**16).astype(np.uint8)


def _bytes(folder: Path, samples: int) -> NDArray[np.uint8]:
    return np.memmap(folder / "data.bed", np.uint8, "r", 3).reshape(-1, -(-samples // 4))


def _calls(packed: NDArray[np.uint8], samples: int) -> NDArray[np.int8]:
    """Samples × markers, by columns."""
    quads = COPIES[CODES].view(np.int32).ravel()
    return np.asfortranarray(quads[packed].view(np.int8)[:, :samples].T)


def _filled(calls: NDArray[np.int8]) -> NDArray[np.float64]:
    values = np.where(calls < 0, np.nan, calls)
    return np.where(calls < 0, np.nanmean(values, axis=0), values)


def generate(folder: Path, samples: int, markers: int) -> None:
    rng, width = np.random.default_rng(0), -(-samples // 4)
    tables = [_byte_table(f) for f in 0.01 + 0.49 * np.linspace(0, 1, 64) ** 1.5]
    with open(folder / "data.bed", "wb") as file:
        file.write(b"\x6c\x1b\x01")
        for first in range(0, markers, LINKED):
            shape = min(LINKED, markers - first), width
            run = tables[rng.integers(len(tables))][rng.integers(2**16, size=shape, dtype="u2")]
            fresh = (rng.integers(256, size=shape, dtype="u1") >= 256 * SHARED) * np.uint8(255)
            for j in range(1, len(run)):
                run[j] = run[j] & fresh[j] | run[j - 1] & ~fresh[j]
            file.write(run.tobytes())
    (folder / "data.bim").write_text("".join(f"1 rs{j} 0 {j + 1} A G\n" for j in range(markers)))
    (folder / "data.fam").write_text("".join(f"0 s{i} 0 0 0 -9\n" for i in range(samples)))
    causal = np.sort(rng.choice(markers, max(1, int(CAUSAL * markers)), replace=False))
    X = _filled(_calls(_bytes(folder, samples)[causal], samples))
    genetic = X @ (rng.standard_normal(len(causal)) / X.std(axis=0))
    noise = (1 / HERITABILITY - 1) ** 0.5 * rng.standard_normal(samples)
    y = (genetic - genetic.mean()) / genetic.std() + noise
    np.save(folder / "gaussian.npy", y)
    np.save(folder / "binomial.npy", (y > 0).astype(float))


def _objective(folder: Path, family: str, model: dict[str, Any]) -> float:
    y, w = np.load(folder / f"{family}.npy"), np.array(model["weights"])
    X = _filled(_calls(_bytes(folder, len(y))[model["markers"]], len(y)))
    eta = model["intercept"] + X @ w
    loss = (y - eta) ** 2 / 2 if family == "gaussian" else np.logaddexp(0, eta) - y * eta
    return float(loss.mean() + model["lambda"] * np.abs(w) @ X.std(axis=0))


def _model(row: Any, intercept: float, penalty: float) -> dict[str, Any]:
    found = {"markers": row.indices.tolist(), "weights": row.data.tolist()}
    return found | {"intercept": float(intercept), "lambda": float(penalty)}


def run_lassogrid(folder: Path, family: str, features: int, threads: int) -> dict[str, Any]:
    import lassogrid

    line: list[Any] = [Path(lassogrid.__file__).parent / "lassogrid", "fit", folder / "data.bed"]
    line += "--y", folder / f"{family}.npy", "--family", family, "--device", "cpu", "--quiet"
    line += (
        f"--max-nonzeros={features}",
        f"--threads={threads}",
        "--force",
        "--out",
        folder / family,
    )
    began = time.perf_counter()
    with subprocess.Popen(line) as process:
        _, process.returncode, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if process.returncode:
        sys.exit("lassogrid failed")
    fit: Any = lassogrid.load(folder / family)
    return _model(fit.coef[[-1]], fit.intercept[-1], fit.lambdas[-1]) | {
        "seconds": seconds,
        "cpu": usage.ru_utime + usage.ru_stime,
        "bytes": 1024 * usage.ru_maxrss,
        "first": float(fit.lambdas[0]),
    }


def _adelie_blocks(folder: Path, samples: int, threads: int) -> Iterator[tuple[Any, Any]]:
    """Each block of markers in adelie's format, with their standard deviations."""
    import adelie

    packed = _bytes(folder, samples)
    for first in range(0, len(packed), BLOCK):
        path, spreads = folder / f"{first}.snpdat", folder / f"{first}.sd.npy"
        file = adelie.io.snp_unphased(str(path))
        if not spreads.exists():
            calls = _calls(packed[first : first + BLOCK], samples)
            file.write(calls, impute_method="mean", n_threads=threads)
            ones, twos, called = (
                (each).sum(axis=0) for each in (calls == 1, calls == 2, calls >= 0)
            )
            squares = ones + 4 * twos - (ones + 2 * twos) ** 2 / called
            np.save(spreads, np.sqrt(squares / samples))
        yield adelie.matrix.snp_unphased(file, n_threads=threads), np.load(spreads)


def _solve_with_adelie(folder: Path, family: str, first: float, last: float, threads: int) -> Any:
    import adelie

    y = np.load(folder / f"{family}.npy")
    blocks, spreads = zip(*_adelie_blocks(folder, len(y), threads), strict=True)
    X = adelie.matrix.concatenate(list(blocks), axis=1, n_threads=threads)
    grid = first * np.geomspace(1, PEER_RATIO, PEER_LAMBDAS)
    options = {"penalty": np.concatenate(spreads), "lmda_path": np.append(grid[grid > last], last)}
    loss, began, used = getattr(adelie.glm, family)(y), time.perf_counter(), time.process_time()
    state = adelie.grpnet(
        X, loss, n_threads=threads, early_exit=False, progress_bar=False, **options
    )
    times = {"seconds": time.perf_counter() - began, "cpu": time.process_time() - used}
    return _model(state.betas[[-1]], state.intercepts[-1], state.lmdas[-1]) | times


def run_adelie(folder: Path, family: str, ours: dict[str, Any], threads: int) -> Any:
    """In its own environment, where this file is a script."""
    python = Path(sys.prefix).parent / "adelie/bin/python"
    task = json.dumps([str(folder), family, ours["first"], ours["lambda"], threads])
    environment = os.environ | {"OMP_PROC_BIND": "false", "PYTHONPATH": ""}
    line: list[Any] = [python, "-P", __file__, "--adelie", task]
    done = subprocess.run(line, env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the data, which later runs use again")
    parser.add_argument("--samples", type=int, default=20_000)
    parser.add_argument("--markers", type=int, default=200_000)
    parser.add_argument("--features", type=int, default=1000)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--family", choices=FAMILIES, action="append")
    parser.add_argument("--alone", action="store_true", help="leave adelie out")
    asked = parser.parse_args()
    folder = asked.folder / f"{asked.samples}x{asked.markers}"
    if not (folder / "binomial.npy").exists():
        folder.mkdir(parents=True, exist_ok=True)
        generate(folder, asked.samples, asked.markers)
    for family in asked.family or FAMILIES:
        ours = run_lassogrid(folder, family, asked.features, asked.threads)
        results = {"lassogrid": ours}
        if not asked.alone:
            results["adelie"] = run_adelie(folder, family, ours, asked.threads)
        for name, each in results.items():
            size = (
                f"{each['bytes'] / 1e9:.2f} GB"
                if each is ours
                else f"{each['seconds'] / ours['seconds']:.1f}×"
            )
            objective = _objective(folder, family, each)
            print(
                f"{family:9}{name:10}{each['seconds']:7.2f} s {each['cpu']:7.2f} CPU s {size:>8} "
                f"{len(each['markers']):5} features, objective {objective:.12f}",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--adelie"]:
        place, *rest = json.loads(sys.argv[2])
        print(json.dumps(_solve_with_adelie(Path(place), *rest)))
    else:
        main()
