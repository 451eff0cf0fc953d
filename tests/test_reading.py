import pandas as pd
import pytest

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


@pytest.mark.parametrize("label", ["Reë Débâ-Boçdögä", "Vosu ✅", "山田", "two\nlines"])
def test_short_utf8_files_keep_their_text(tmp_path, label):
    assert read(tmp_path, f'who,n\n"{label}",3\nBob,4\n')["who"][0] == label


def test_points_among_decimal_commas_are_not_guessed(tmp_path):
    with pytest.raises(bp.InputError, match=r"1.200 in column 'ms'"):
        read(tmp_path, "ms;response\n1.200;0,5\n900;0,25\n")
