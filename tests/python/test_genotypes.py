"""PLINK's files and bytes as X, against the same values as doubles and against plink2 itself."""

import csv
import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lassogrid

SAMPLES, MARKERS = 123, 80
GRID = {"n_lambdas": 8, "min_ratio": 0.2}
OPTIONS = "--n-lambdas 8 --min-ratio 0.2 --quiet --force --out m"


def plink(line):
    if not shutil.which("plink2"):
        pytest.skip("plink2 is not on the path; scripts/test installs it")
    subprocess.run(["plink2", "--threads", "1", "--silent", *line.split()], check=True)


@pytest.fixture
def study(program):
    """a.bed, written by plink2; and its calls as plink2 reads them, a phenotype and covariates."""
    plink(f"--dummy {SAMPLES} {MARKERS} 0.04 acgt scalar-pheno --seed 1 --make-bed --out a")
    bim = pd.read_csv("a.bim", sep="\t", header=None)
    bim[[1, 4]].to_csv("counted", sep="\t", header=False, index=False)
    plink("--bfile a --export A --export-allele counted --out a")
    calls = pd.read_csv("a.raw", sep="\t", index_col="IID").iloc[:, 5:].set_axis(bim[1], axis=1)
    assert calls.isna().any(axis=None)
    X, rng = calls.fillna(calls.mean()), np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(50, 9, SAMPLES)}, X.index)
    table["site"] = rng.choice(["north", "south"], SAMPLES)
    table["y"] = X.iloc[:, :6].sum(axis=1) + table.age / 9 + rng.standard_normal(SAMPLES)
    return X, table


def write_table(table, name, header=True):
    """As PLINK takes it, in another order and with a sample that the .bed lacks."""
    rows = pd.concat([table, table.iloc[:1].set_axis(["stranger"])]).sample(frac=1, random_state=1)
    rows.insert(0, "IID", rows.index)
    rows.insert(0, "#FID", 0)
    rows.to_csv(name, sep="\t", index=False, header=header)


def assert_same(fit, expected):
    np.testing.assert_allclose(fit.lambdas, expected.lambdas, rtol=1e-10)
    np.testing.assert_allclose(fit.coef.toarray(), expected.coef.toarray(), atol=1e-9)
    np.testing.assert_allclose(fit.intercept, expected.intercept, atol=1e-8)


def output(done):
    return pd.read_csv(io.StringIO(done.stdout), index_col=0)


def test_a_bed_and_a_raw_give_the_path_of_their_calls(program, study):
    X, _ = study
    fam = pd.read_csv("a.fam", sep="\t", header=None)
    expected = lassogrid.path(X.to_numpy(), fam[5].to_numpy(), **GRID)
    program(f"fit a.bed {OPTIONS}")
    assert_same(lassogrid.load("m"), expected)
    program(f"fit a.raw --target PHENOTYPE --ignore SEX {OPTIONS}")
    assert_same(lassogrid.load("m"), expected)
    bed = lassogrid.read_bed("a.bed")
    assert_same(lassogrid.path(bed, bed.phenotype, **GRID), expected)


def test_phenotypes_and_covariates_are_matched_by_identifier(program, study):
    X, table = study
    table.iloc[[0, 5, 6, 40], 2] = -9
    write_table(table.drop("per77"), "p")
    line = f"fit a.bed --y p --target y --covariates p {OPTIONS}"
    assert "per77" in program(line, 1).stderr
    program(f"{line} --missing drop")
    kept = (table.y != -9) & (table.index != "per77")
    covariates = pd.DataFrame({"age": table.age, "site=south": table.site == "south"})
    both, factors = X.join(covariates).astype(float), [1] * MARKERS + [0, 0]
    expected = lassogrid.path(both[kept], table.y[kept], penalty_factor=factors, **GRID)
    assert_same(lassogrid.load("m"), expected)
    bed = lassogrid.read_bed("a.bed").with_covariates(covariates[::-1])
    assert_same(
        lassogrid.path(bed, table.y[kept][::-1], missing="drop", quiet=True, **GRID), expected
    )
    at = expected.lambdas[-1]
    np.testing.assert_allclose(lassogrid.load("m").predict(bed), expected.predict(both))
    found = output(program(f"predict m a.bed --covariates p --missing drop --at {at}")).prediction
    assert found.isna().to_dict() == {name: name == "per77" for name in X.index}
    np.testing.assert_allclose(found[kept], expected.predict(both[kept], at))
    assert "--covariates" in program(f"predict m a.bed --at {at}", 1).stderr


def test_plink_scores_as_predict_does_with_swapped_and_shuffled_markers(program, study):
    _, table = study
    write_table(table[["y"]], "y", header=False)
    write_table(table[["age"]], "c")
    program(f"cv a.bed --y y --covariates c --folds 3 {OPTIONS}")
    shown = output(program("show m"))
    Path("w").write_text(program("show m --plink").stdout)
    bim = pd.read_csv("a.bim", sep="\t", header=None)
    assert shown.allele.dropna().tolist() == bim[4].tolist()
    idle = shown.index[shown.coefficient == 0][::2]
    Path("idle").write_text("\n".join(idle))
    Path("some").write_text("\n".join(table.index[30:]))
    bim[::2].to_csv("swap", sep="\t", header=False, index=False)
    bim.assign(at=bim.index[::-1] + 1)[[1, "at"]].to_csv("map", sep="\t", header=False, index=False)
    plink("--bfile a --update-map map --sort-vars --make-pgen --out t")
    plink("--pfile t --keep some --exclude idle --ref-allele force swap 5 2 --make-bed --out b")
    plink("--bfile b --score w header cols=scoresums --out b")
    done = program("predict m b.bed --covariates c")
    assert "the other way round" in done.stderr
    found = output(done).prediction
    rest = shown.coefficient["(intercept)"] + shown.coefficient["age"] * table.age[30:]
    scores = pd.read_csv("b.sscore", sep="\t", index_col="#IID").SCORE1_SUM
    np.testing.assert_allclose(found - rest, scores, rtol=1e-5, atol=1e-5)
    new = lassogrid.read_bed("b.bed").with_covariates(table.age)
    with pytest.warns(lassogrid.DataWarning, match="the other way round"):
        np.testing.assert_allclose(lassogrid.load("m").predict(new, "min"), found)

    plink("--bfile a --exclude w --make-bed --out none")
    assert "no calls for" in program("predict m none.bed --covariates c", 1).stderr
    bim.assign(**{"x": "N"})[[0, 1, 2, 3, "x", 5]].to_csv(
        "a.bim", sep=" ", header=False, index=False
    )
    assert "the other strand" in program("predict m a.bed --covariates c", 1).stderr


def test_cases_and_controls_in_families_whose_identifiers_recur(program, study):
    X, table = study
    status = np.where(np.arange(SAMPLES) % 20, 1 + (table.y > table.y.median()), 0)
    fam = pd.DataFrame({"FID": np.arange(SAMPLES) // 3, "IID": np.arange(SAMPLES) % 3})
    fam.assign(p=0, m=0, s=0, y=status).to_csv("a.fam", sep=" ", header=False, index=False)
    fam.assign(y=status)[::-1].to_csv("y", sep=" ", index=False)
    assert "7 samples" in program(f"fit a.bed --family binomial {OPTIONS}", 1).stderr
    expected = lassogrid.path(X[status > 0], status[status > 0], family="binomial", **GRID)
    for source in "", "--y y":
        program(f"fit a.bed {source} --family binomial --missing drop {OPTIONS}")
        np.testing.assert_allclose(lassogrid.load("m").objective, expected.objective, rtol=1e-6)
    names = output(program(f"predict m a.bed --at {lassogrid.load('m').lambdas[0]}")).index
    assert (names.name, names[4], names.is_unique) == ("FID IID", "1 1", True)
    labelled = fam.assign(y=status)[::-1].set_index(["FID", "IID"]).y
    np.testing.assert_array_equal(lassogrid.read_bed("a.bed").in_order(labelled), status)


def test_a_fams_phenotype_stands_in_for_no_other_target(program, study):
    write_table(study[1][["y"]], "p")
    program(f"fit a.bed --y p {OPTIONS}")
    for line in "score m a.bed", "score m a.bed --target y":
        assert "no target 'y'; give its file with --y" in program(line, 1).stderr
    fit, bed = lassogrid.load("m"), lassogrid.read_bed("a.bed")
    for option, y in ("--y p", study[1].y), ("--target PHENOTYPE", bed.phenotype):
        scores = output(program(f"score m a.bed {option}"))
        np.testing.assert_allclose(scores.r2, fit.score(bed, y), atol=1e-5)
    program(f"fit a.bed --validation a.bed {OPTIONS}")
    program("score m a.bed")


def test_rows_without_identifiers_and_plinks_zero_get_advice(study):
    bed, table = lassogrid.read_bed("a.bed"), study[1].reset_index()
    with pytest.raises(ValueError, match="set_index"):
        lassogrid.path(bed, table.y)
    with pytest.raises(ValueError, match="set_index"):
        bed.with_covariates(table[["age"]])
    with pytest.raises(ValueError, match="0 means missing"):
        lassogrid.path(bed, np.arange(SAMPLES) % 3, family="binomial")


def test_files_that_do_not_fit_are_refused(program, study):
    for name, change, words in [
        ("a.bed", lambda text: text[:-1], "cut short"),
        ("a.bed", lambda text: text[:2] + b"\x10" + text[3:], "--make-bed"),
        ("a.bim", lambda text: text.replace(b"snp2\t", b"", 1), "line 3: the line has 5 fields"),
        ("a.fam", lambda text: b"", "is empty"),
        ("a.fam", lambda text: text.split(b"\n", 1)[1], "more than the 122 samples"),
        ("a.fam", lambda text: b"V1 V2 V3 V4 V5 V6\n" + text, "line 1: the phenotype 'V6'"),
    ]:
        whole = Path(name).read_bytes()
        Path(name).write_bytes(change(whole))
        assert words in program(f"fit a.bed {OPTIONS}", 1).stderr
        Path(name).write_bytes(whole)
    assert "twice" in program(f"fit a.bed --covariates a --covariates b {OPTIONS}", 2).stderr
    assert "a line too many" not in program(f"fit a.bed {OPTIONS}").stderr
    Path("a.fam").write_text("0 extra 0 0 0 1\n" + Path("a.fam").read_text())
    assert "a line too many" in program(f"fit a.bed {OPTIONS}").stderr
    with pytest.warns(lassogrid.DataWarning, match="a line too many"):
        lassogrid.path(lassogrid.read_bed("a.bed"), np.arange(SAMPLES + 1), **GRID)


def test_a_fam_and_a_bim_as_r_writes_them(study):
    clean = lassogrid.read_bed("a.bed")
    for name, header in ("a.fam", ["FID", "IID", "PAT", "MAT", "SEX", "Y"]), ("a.bim", False):
        table = pd.read_csv(name, sep="\t", header=None)
        table.to_csv(name, sep=" ", header=header, index=False, quoting=csv.QUOTE_NONNUMERIC)
    quoted = lassogrid.read_bed("a.bed")
    for member in "samples", "markers", "effect_alleles", "phenotype":
        np.testing.assert_array_equal(getattr(quoted, member), getattr(clean, member))


def test_numbered_samples_are_not_mistaken_for_numbered_rows(program, study):
    X, table = study
    expected = lassogrid.path(X.to_numpy(), table.y.to_numpy(), **GRID)
    numbers = np.arange(SAMPLES) + 1
    fam = pd.DataFrame({"FID": numbers, "IID": numbers, "p": 0, "m": 0, "s": 0, "y": -9})
    fam.to_csv("a.fam", sep=" ", header=False, index=False)
    rows = pd.DataFrame({"eid": numbers, "age": 45, "y": table.y.to_numpy()})
    rows = rows.sample(frac=1, random_state=0).set_axis(numbers)
    for text, options in [
        (rows[["eid", "y"]].to_csv(), ""),
        (rows[["eid", "y"]].to_csv(index_label="row"), ""),
        (rows[["y", "eid"]].to_csv(index=False), ""),
        (rows[["eid", "y"]].to_csv(index=False, header=False), ""),
        (rows[["eid", "y"]].to_csv(index=False, header=["mouse", "y"]), ""),
        (rows[["eid", "eid", "y"]].to_csv(index=False, header=["fid", "iid", "y"]), ""),
        (rows[["eid", "eid", "y"]].to_csv(header=["FID", "IID", "y"]), ""),
        (rows.to_csv(index=False), "--target y"),
    ]:
        Path("y").write_text(text)
        program(f"fit a.bed --y y {options} {OPTIONS}")
        assert_same(lassogrid.load("m"), expected)

    bed, named = lassogrid.read_bed("a.bed"), rows.rename(columns={"eid": "IID"})
    by_range = pd.Series(table.y.to_numpy()[::-1], pd.RangeIndex(SAMPLES, 0, -1, name="IID"))
    for y in by_range, named.set_index(["age", "IID"]).y:
        assert_same(lassogrid.path(bed, y, **GRID), expected)
    with_y = bed.with_covariates(named[["IID", "y"]].reset_index(drop=True))
    assert with_y.covariates == ("y",)
    np.testing.assert_array_equal(with_y._values[:, 0], table.y)
    assert bed[named.set_index("IID").y > 12].samples == tuple(map(str, numbers[table.y > 12]))
    with pytest.raises(ValueError, match="only row numbers"):
        lassogrid.path(bed, rows.y.iloc[1:], missing="drop")
    with pytest.raises(TypeError, match="no array"):
        np.asarray(bed)


def test_unnamed_snps_are_found_with_their_alleles_swapped(study):
    _, table = study
    plink("--bfile a --ref-allele force counted 2 1 --make-bed --out b")
    for name in "a.bim", "b.bim":
        bim = pd.read_csv(name, sep="\t", header=None)
        bim[1] = "."
        bim.to_csv(name, sep="\t", header=False, index=False)
    a, b = lassogrid.read_bed("a.bed"), lassogrid.read_bed("b.bed")
    assert not set(a.markers) & set(b.markers)
    fit = lassogrid.path(a, table.y, **GRID)
    with pytest.warns(lassogrid.DataWarning, match="the other way round"):
        np.testing.assert_allclose(fit.predict(b), fit.predict(a))


def test_a_marker_with_no_calls_in_a_raw_is_constant(program, study):
    raw = pd.read_csv("a.raw", sep="\t")
    raw.assign(none_A=np.nan).to_csv("a.raw", sep="\t", index=False, na_rep="NA")
    program(f"fit a.raw --target PHENOTYPE --ignore SEX {OPTIONS}")
    X = study[0].assign(none=0).to_numpy()
    assert_same(lassogrid.load("m"), lassogrid.path(X, raw.PHENOTYPE.to_numpy(), **GRID))


def test_resume_notices_other_covariates_and_alleles(program, study):
    write_table(study[1][["age"]], "c")
    line = f"fit a.bed --covariates c {OPTIONS}"
    program(line)
    line = line.replace("--force", "--resume")
    program(line)
    bim = Path("a.bim").read_text()
    Path("a.bim").write_text(bim.replace("\tA\n", "\tN\n", 1))
    program(line, 1)
    Path("a.bim").write_text(bim)
    write_table(study[1][["age"]] + 1, "c")
    program(line, 1)


def test_bytes_are_streamed_with_covariates_and_dropped_rows(program):
    rng = np.random.default_rng(0)
    X, age = rng.integers(256, size=(2000, 2200)).astype(np.uint8), rng.standard_normal(2000)
    y = X[:, :3].sum(axis=1) / 99 + age + rng.standard_normal(2000)
    y[::50] = np.nan
    for name, values in ("X", X), ("y", y), ("age", age):
        np.save(name, values)
    program(f"fit X.npy --y y.npy --covariates age.npy --missing drop --memory 7M {OPTIONS}")
    both, factors = np.column_stack([X, age]), [1] * 2200 + [0]
    expected = lassogrid.path(both, y, penalty_factor=factors, missing="drop", quiet=True, **GRID)
    assert_same(lassogrid.load("m"), expected)
    assert lassogrid._arguments.design(lassogrid._arguments.matrix(X)).data == X.ctypes.data
