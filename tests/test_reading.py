import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import bayesprior as bp

CLEAN = "who,n,k,response\nRené,3,1,0.412\nRené,10,8,\nZoë,5,0,0.125\nZoë,6,6,0.9\n"
EXPECTED = pd.DataFrame(
    {
        "who": ["René", "René", "Zoë", "Zoë"],
        "n": [3, 10, 5, 6],
        "k": [1, 8, 0, 6],
        "response": [0.412, None, 0.125, 0.9],
    }
)


def read(tmp_path, content, name="trials.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return bp.read_trials(tmp_path / name)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("8,\n", "8,NA\n\n,,,\n"),
        "Coin study\n\n" + CLEAN,
        "Coin study,,,\n" + CLEAN,
        "Subject,S01,left hand\n" + CLEAN,
    ],
)
def test_text_as_people_save_it(tmp_path, content):
    pd.testing.assert_frame_equal(read(tmp_path, content), EXPECTED)


def test_spreadsheets_and_parquet(tmp_path):
    EXPECTED.to_excel(tmp_path / "trials.xlsx", index=False, startrow=2)
    EXPECTED.to_parquet(tmp_path / "trials.parquet")
    for path in tmp_path.iterdir():
        pd.testing.assert_frame_equal(bp.read_trials(path), EXPECTED)


def test_labels_are_not_merged_or_lost(tmp_path):
    table = read(tmp_path, "id,initials,block\n007,NA,1.1\n7,JB,1.10\n")
    assert table["id"].tolist() == ["007", "7"]
    assert table["initials"].tolist() == ["NA", "JB"]


def test_an_ambiguous_number_is_not_guessed(tmp_path, coin):
    table = read(tmp_path, 'n,k,response\n"1,200",3,0.1\n40,3,0.2\n')
    with pytest.raises(bp.InputError, match=r"'n' .* row 1 \('1,200'\).* thousands"):
        coin.fit(table)


@pytest.mark.parametrize("content", ["", "n,k,response\n"])
def test_no_trials(tmp_path, content):
    with pytest.raises(bp.InputError, match="no trials"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("name", "column", "value", "rows"),
    [
        ("psychopy_pitch_discrimination.csv", "event", "trial", 240),
        ("jspsych_tempo_rating.csv", "event", "response", 180),
        ("gorilla_word_rating.csv", "Zone Type", "response_slider_endValue", 144),
        ("eprime_cue_table.txt", "Subject", "PILOT", 72),
    ],
)
def test_real_exports(real_data, name, column, value, rows):
    assert (bp.read_trials(real_data(f"exports/{name}"))[column] == value).sum() == rows


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff.n,.steps,.n,event,r,\n0,"[8, 4]",1,,,\n1,,2,trial,5,\n2,,3,trial,7,\n',
        '"stimulus","event","r"\n"<p class=""a"">Hi, you</p>","intro","ok"\n'
        '"","trial","5"\n"","trial","7"\n',
        "\ufeffEvent Index,event,r\n1,start,BEGIN TASK\n2,trial,5\n3,trial,7\nEND OF FILE\n",
        "\r".join(
            line.replace(" ", "\t")
            for line in (
                "STRING INTEGER INTEGER STRING STRING INTEGER STRING STRING INTEGER",
                "EXPNAME SUBJECT SESSION VARIABLE VARIABLE VARIABLE VARIABLE VARIABLE VARIABLE",
                "1 1 1 1 1 2 2 2 2",
                "ExperimentName Subject Session Group SessionDate Block Running event r",
                "Cue 1 1 a 01-02-2016 1 List trial 5",
                "Cue 1 1 a 01-02-2016 2 List trial 7",
            )
        ),
    ],
    ids=["PsychoPy", "jsPsych", "Gorilla", "E-Prime"],
)
def test_exports_of_the_same_shapes(tmp_path, content):
    model = bp.Model("binomial", response="r", data={"keep": {"event": "trial"}})
    assert model.select(read(tmp_path, content))["r"].tolist() == [5, 7]


@pytest.mark.parametrize("label", ["Reë Débâ-Boçdögä", "Vosu ✅", "山田", "two\nlines"])
def test_short_utf8_files_keep_their_text(tmp_path, label):
    assert read(tmp_path, f'who,n\n"{label}",3\nBob,4\n')["who"][0] == label


def test_points_among_decimal_commas_are_not_guessed(tmp_path):
    with pytest.raises(bp.InputError, match=r"1.200 in column 'ms'"):
        read(tmp_path, "ms;response\n1.200;0,5\n900;0,25\n")


RECORDS = json.loads(EXPECTED.to_json(orient="records"))
COLUMNS = {name: [row[name] for row in RECORDS] for name in EXPECTED}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.json", json.dumps(RECORDS)),
        ("t.json", json.dumps({"trials": RECORDS}).encode("utf-16")),
        ("t.json", json.dumps(COLUMNS)),
        ("t.jsonl", "\n".join(map(json.dumps, RECORDS)) + "\n"),
    ],
)
def test_json(tmp_path, name, content):
    pd.testing.assert_frame_equal(read(tmp_path, content, name), EXPECTED)


def test_matlab(tmp_path):
    arrays = {
        name: each.to_numpy(object if name == "who" else float) for name, each in EXPECTED.items()
    }
    for variables in (arrays, {"data": arrays}):
        savemat(tmp_path / "t.mat", variables, oned_as="column")
        pd.testing.assert_frame_equal(bp.read_trials(tmp_path / "t.mat"), EXPECTED)
    savemat(tmp_path / "t.mat", {"data": [[1, 0.5], [2, 0.7]], "subject": 7})
    assert bp.read_trials(tmp_path / "t.mat").to_dict("list") == {
        "data_1": [1, 2],
        "data_2": [0.5, 0.7],
        "subject": [7, 7],
    }
    savemat(tmp_path / "t.mat", {"n": [1, 2, 3], "levels": [1, 2]})
    with pytest.raises(bp.InputError, match="n has 3, levels has 2"):
        bp.read_trials(tmp_path / "t.mat")


def test_a_file_for_each_subject(tmp_path):
    EXPECTED[:2].to_csv(tmp_path / "s2.csv", index=False)
    EXPECTED[2:].iloc[:, ::-1].rename(columns=str.upper).to_csv(
        tmp_path / "s10.csv", index=False, sep=";", decimal=","
    )
    (tmp_path / "s2.log").write_text("not a table")
    for source in (tmp_path, tmp_path / "*.csv", [tmp_path / "s2.csv", tmp_path / "s10.csv"]):
        found = bp.read_trials(source)
        assert found.pop("file").tolist() == ["s2", "s2", "s10", "s10"]
        pd.testing.assert_frame_equal(found, EXPECTED)
    EXPECTED[:2].to_excel(tmp_path / "s2.xlsx")
    with pytest.raises(bp.InputError, match="may hold the same trials"):
        bp.read_trials(tmp_path)


def test_what_is_not_a_trial_is_refused(tmp_path):
    with pytest.raises(bp.InputError, match="'Total', not a trial"):
        read(tmp_path, CLEAN + "Total,24,15,\n")
    with pytest.raises(bp.InputError, match="E-DataAid"):
        read(tmp_path, "*** Header Start ***\r\nVersionPersist: 1\r\n".encode("utf-16"), "log.txt")


def test_long_ids_keep_their_digits(tmp_path):
    found = read(tmp_path, "id,n\n12345678901234567,1\n12345678901234568,2\n,3\n")
    assert found["id"].nunique() == 2


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(bp.InputError, match="limit of 1 GiB"):
        bp.read_trials(tmp_path / "big.csv")


@given(
    rows=st.lists(
        st.tuples(
            st.from_regex(r"[A-Zé]x[a-z ,;\"']{0,6}z", fullmatch=True),
            st.integers(-99, 10**6),
            st.floats(0, 0.99),
        ),
        min_size=2,
        max_size=8,
    ),
    dialect=st.sampled_from([(",", "."), ("\t", "."), (";", ","), ("|", ".")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
)
@settings(max_examples=60)
def test_any_table_in_any_dialect_comes_back(tmp_path_factory, rows, dialect, encoding, ending):
    table = pd.DataFrame(rows, columns=["who", "n", "response"])
    text = table.to_csv(index=False, sep=dialect[0], decimal=dialect[1], lineterminator=ending)
    pd.testing.assert_frame_equal(read(tmp_path_factory.mktemp("t"), text.encode(encoding)), table)


@pytest.mark.parametrize("rows", ["18,10,0,571\n9,2,0,25\n", "18,10,0.571\n9,2,0,25\n"])
def test_rows_longer_than_the_header_are_refused(tmp_path, rows):
    with pytest.raises(bp.InputError, match="more cells than its header"):
        read(tmp_path, "n,k,response\n" + rows)
    assert read(tmp_path, "n,k,response,\n" + rows)["n"].tolist() == [18, 9]


@pytest.mark.parametrize(
    ("cell", "message"), [("timeout", r"row 2 \('timeout'\). Correct"), ("57%", "no % sign")]
)
def test_the_cell_at_fault_is_the_one_named(tmp_path, coin, cell, message):
    with pytest.raises(bp.InputError, match=message):
        coin.fit(read(tmp_path, f"n;k;response\n3;1;0,4\n4;2;{cell}\n5;1;0,25\n"))


def test_an_error_in_a_folder_names_the_file(tmp_path, coin):
    read(tmp_path, CLEAN, "s1.csv")
    read(tmp_path, CLEAN.replace("5,0", "5,9"), "s2.csv")
    with pytest.raises(bp.InputError, match=r"row 7 \(9\) \(from s2\)"):
        coin.fit(bp.read_trials(tmp_path))
