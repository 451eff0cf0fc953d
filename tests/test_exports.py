"""Files as other programs write them come back whole, or are refused."""

import json
import warnings

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import rdata
from scipy.io import savemat

import bayesprior as bp
from bayesprior.fit.fitting import prepare
from tests import reference
from tests.test_reading import EXPECTED, read


def quoted(cell):
    return '"' + cell.replace('"', '""') + '"'


def as_psychopy(rows):
    """It quotes a cell with a comma or a line break, and leaves the quotes within it alone."""
    cells = ([f'"{x}"' if set(x) & set(",\n") else x for x in map(str, row)] for row in rows)
    return "".join(",".join(row) + ",\n" for row in cells).encode("utf-8-sig")


def as_excel(separator, decimal, encoding):
    def cell(x):
        if not isinstance(x, str):
            return str(x).replace(".", decimal)
        return quoted(x) if set(x) & {separator, '"', "\n"} else x

    def write(rows):
        return "".join(separator.join(map(cell, row)) + "\r\n" for row in rows).encode(encoding)

    return write


def as_r(separator):
    def write(rows):
        named = [rows[0], *([str(number), *row] for number, row in enumerate(rows[1:], 1))]
        cells = ([quoted(x) if isinstance(x, str) else str(x) for x in row] for row in named)
        return "".join(separator.join(row) + "\n" for row in cells).encode()

    return write


WRITERS = {
    "PsychoPy": as_psychopy,
    "Excel, English": as_excel(",", ".", "utf-8-sig"),
    "Excel, German": as_excel(";", ",", "cp1252"),
    "Excel, Swiss": as_excel(";", ".", "cp1252"),
    "Excel, French Unicode text": as_excel("\t", ",", "utf-16"),
    "R, write.table": as_r(" "),
    "R, with tabs": as_r("\t"),
}
AWKWARD = list("aé ,;|\t\"'\n#=")
ONCE_MISREAD = [
    ["a", "a", '"\n;'],
    ["a", '"', ";\n;"],
    ["a", '"', '"\n;'],
    ['é"\n"', "a", "a"],
    ['#a\t\t\n"', 'a;"', "a"],
    ['" \n,#', "a", "a"],
    ['#;"\n,é', "a", "a"],
    [',"', "é |", "|\néa"],
]


def awkward_notes(rng, tables):
    def note():
        return "".join(rng.choice(AWKWARD, rng.integers(9))).strip() or "a"

    return [[note() for _ in range(rng.integers(3, 7))] for _ in range(tables)]


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.slow
def test_awkward_cells_come_back_or_are_refused(tmp_path, writer):
    rng, refused = np.random.default_rng(16), []
    for notes in ONCE_MISREAD + awkward_notes(rng, 800 if writer == "PsychoPy" else 150):
        rows = [(int(rng.integers(100)), note, int(rng.integers(1, 100)) / 100) for note in notes]
        try:
            found = read(tmp_path, WRITERS[writer]([("n", "note", "response"), *rows]))
        except bp.InputError:
            assert set("".join(notes)) & set('"\n')
            refused.append(True)
            continue
        refused.append(False)
        assert found[["n", "response"]].to_numpy().tolist() == [[n, r] for n, _, r in rows], notes
        if writer != "PsychoPy":  # which loses the difference between "a" and a
            assert found["note"].tolist() == notes
    assert np.mean(refused) < (0.2 if writer == "PsychoPy" else 0.05)


@pytest.mark.parametrize(
    ("name", "shape", "column", "values"),
    [
        ("psychopy_inner_quotes.csv", (31, 6), "response", {0.3}),
        ("psychopy_inner_quotes_and_comma.csv", (3, 3), "response", {560, 790, 1010}),
        ("apostrophes.csv", (30, 4), "response", {0.5}),
        ("all_decimal_commas.csv", (30, 2), "stimulus", {0.59, 1.3}),
        ("greek_utf8.csv", (150, 4), "cond", {"Δt", "none"}),
        ("accents_cp1252.csv", (99, 4), "season", {"été"}),
        ("bom_on_each_row.csv", (2, 4), "task", {"coin"}),
        ("no_header.dat", (3, 2), "column_1", {500, 800, 1100}),
        ("spaces.txt", (3, 2), "response", {560, 790, 1010}),
        ("jspsych_typed_answer.csv", (3, 3), "response.Q0", {18, 28, 38}),
        ("read_me_sheet.xlsx", (3, 3), "response", {0.3, 0.7}),
        ("items_by_trials.mat", (50, 5), "items_3", {1}),
        ("settings_beside_trials.mat", (10, 2), "stimulus", {1}),
        ("missed_response.mat", (4, 2), "response", {520, 610, 790}),
    ],
)
def test_the_files_that_once_failed(name, shape, column, values):
    path = reference.DATA.parent / "failing" / name
    if not path.exists():
        pytest.skip(f"{path} is missing; it lies beside the folder BAYESPRIOR_DATA")
    with warnings.catch_warnings(action="ignore"):
        found = bp.read_trials(path)
    assert found.shape == shape and values <= set(found[column].dropna())


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a\tb\nx, y, z\t1\nu, v, w\t2\n", {"a": ["x, y, z", "u, v, w"], "b": [1, 2]}),
        ("a,b\nx;y,1\nu;v,2\n", {"a": ["x;y", "u;v"], "b": [1, 2]}),
        ("a;b\n0,5;1,5\n0,25;2,5\n", {"a": [0.5, 0.25], "b": [1.5, 2.5]}),
        ("  a    b\n  1   20\n 10    2\n", {"a": [1, 10], "b": [20, 2]}),
        ("5 5\n6 7\n", {"column_1": [5, 6], "column_2": [5, 7]}),
        ("s1,5\ns1,6\n", {"column_1": ["s1", "s1"], "column_2": [5, 6]}),
        ("\ufeffa,b\n\ufeffΔ,1\n\ufeffΔ,2\n", {"a": ["Δ", "Δ"], "b": [1, 2]}),
        ("a,b\n',1\n5\" wide,2\n',3\n", {"a": ["'", '5" wide', "'"], "b": [1, 2, 3]}),
        ('a,b,\n"Hit "go", now",1,\nx,2,\n', {"a": ['Hit "go", now', "x"], "b": [1, 2]}),
        (
            'a,b,c\n"Hello, you, there, now\nPress",1,2\n',
            {"a": ["Hello, you, there, now\nPress"], "b": [1], "c": [2]},
        ),
        (
            'a,b,c\nx,1,2\n"y, z",3\nw,4,5\n',
            {"a": ["x", "y, z", "w"], "b": [1, 3, 4], "c": [2, None, 5]},
        ),
        (
            'a,b,c,\n"[1, 2]","Say "no"\nnow",3,\n',
            {"a": ["[1, 2]"], "b": ['Say "no"\nnow'], "c": [3]},
        ),
        ('r\n"{""Q0"":""7""}"\nf\n', {"r": ['{"Q0":"7"}', "f"], "r.Q0": [7, None]}),
    ],
)
def test_each_kind_of_text(tmp_path, content, expected):
    pd.testing.assert_frame_equal(read(tmp_path, content), pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('n,note,r\n1,",0.1\n2,ok,0.2\n3,",0.3\n', "quotes in row 2"),
        ('n,note,r\n1,ok,0.1\n2,"open,0.2\n3,ok,0.3\n', "quotes in row 3"),
        ('n,note,r\n1,ok,0.1\n2,"cut, sho', "quotes in row 3"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", "Line 3 .* which is missing"),
        ("a\tb\n1\t2\t3\n2\t5\t6\n", "more cells than its header"),
    ],
)
def test_a_row_is_never_shifted_or_merged(tmp_path, content, message):
    with pytest.raises(bp.InputError, match=message):
        read(tmp_path, content)


def test_a_late_quote_and_a_huge_cell(tmp_path):
    found = read(tmp_path, "a,b\n" + "x,1\n" * 25_000 + f'"y, z",2\n"{"w," * 2_500_000}",3\n')
    assert found["b"].tolist()[-3:] == [1, 2, 3]
    assert (found["a"].iloc[-2], len(found["a"].iloc[-1])) == ("y, z", 5_000_000)


@pytest.mark.parametrize("content", ["", "who,n,k,response\n"])
def test_an_empty_file_in_a_folder_is_skipped_aloud(tmp_path, content):
    EXPECTED.to_csv(tmp_path / "s1.csv", index=False)
    (tmp_path / "s2.csv").write_text(content)
    with pytest.warns(bp.FitWarning, match=r"s2\.csv has no trials"):
        assert bp.read_trials(tmp_path)["file"].tolist() == ["s1"] * 4


def test_sheets(tmp_path):
    for names in (["Trials"], ["Trials", "Pilot"]):
        with pd.ExcelWriter(path := tmp_path / f"{len(names)}.xlsx") as book:
            pd.DataFrame({"Notes": ["Second run"]}).to_excel(book, sheet_name="About", index=False)
            for rows, name in enumerate(names):
                EXPECTED[rows:].to_excel(book, sheet_name=name, index=False)
    pd.testing.assert_frame_equal(bp.read_trials(tmp_path / "1.xlsx"), EXPECTED)
    with pytest.raises(bp.InputError, match="--sheet"):
        bp.read_trials(path)
    assert len(bp.read_trials(path, sheet="Pilot")) == 3


def test_matlabs_shapes(tmp_path):
    savemat(path := tmp_path / "t.mat", {"data": np.arange(400.0).reshape(2, 200)})
    assert bp.read_trials(path).iloc[1].tolist() == [1, 201]
    savemat(path, {"x": np.arange(9.0), "items": np.ones((3, 9)), "screen": {"rect": [0, 0, 8, 6]}})
    with pytest.warns(bp.FitWarning, match="left out: rect"):
        assert bp.read_trials(path).shape == (9, 4)
    trials = np.array([(1.0, 0.5), (2.0, np.zeros(0))], dtype=[("x", "O"), ("response", "O")])
    savemat(path, {"trials": trials})
    np.testing.assert_array_equal(bp.read_trials(path)["response"], [0.5, np.nan])


def matlab_7_3(table, path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, column in table.items():
            file[name] = column.to_numpy(float)[None]
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        (".sav", pyreadstat.write_sav),
        (".dta", lambda table, path: table.to_stata(path, write_index=False)),
        (".rds", lambda table, path: rdata.write_rds(path, table)),
        (".RData", lambda table, path: rdata.write_rda(path, {"trials": table, "seed": 1})),
        (".mat", matlab_7_3),
    ],
)
def test_statistical_packages(tmp_path, suffix, write):
    table = EXPECTED.drop(columns="who")
    write(table, path := tmp_path / f"trials{suffix}")
    pd.testing.assert_frame_equal(bp.read_trials(path), table, check_like=True)


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.table, lambda t: t.convert_dtypes(dtype_backend="pyarrow")]
)
def test_other_kinds_of_frame(convert):
    with pytest.warns(bp.FitWarning, match="no response"):
        design, trials, _ = prepare(bp.Model("binomial", subject="who"), convert(EXPECTED))
    pd.testing.assert_frame_equal(trials, EXPECTED)
    assert design.coords == {"subject": ["René", "Zoë"]}


@pytest.mark.parametrize(
    ("categories", "cells"),
    [
        (("1", "2"), [1, 2]),
        ((1, 2), ["1", "2.0"]),
        ((False, True), [False, True]),
        ((False, True), ["FALSE", "TRUE"]),
    ],
)
def test_categories_match_however_they_were_typed(categories, cells):
    model = bp.Model(bp.tasks.Classification(boundaries=(850,), categories=categories))
    assert prepare(model, pd.DataFrame({"stimulus": [500, 1200], "response": cells}))[
        2
    ].tolist() == [0, 1]


def test_a_model_file_as_powershell_writes_it(tmp_path):
    (tmp_path / "m.toml").write_text(
        f'task = "binomial"\r\nresponse = {json.dumps("é", ensure_ascii=False)}', "utf-16"
    )
    assert bp.Model.read(tmp_path / "m.toml").response == "é"
