import gzip
import io
import json
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import MIXED, described, grid_frame

import hpsearch
from hpsearch.readers.cells import parse_cell, to_value

CLEAN = """\
cell,lr,bias,val_accuracy,val_loss,test_accuracy,train_seconds
gru,0.001,True,0.897,0.4,0.881,1500.5
gru,0.1,True,,,,3
señal,0.001,True,0.75,0.3,0.74,1200.25
señal,0.1,True,0.5,0.7,0.51,900
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read(content, **hints):
    Path("grid.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return hpsearch.read_table("grid.csv", **hints)


def test_check_says_what_it_understood(cli):
    Path("grid.csv").write_text(CLEAN, encoding="utf-8")
    facts = json.loads(cli("check", "grid.csv", "--json").out)
    assert facts["parameters"] == {"cell": ["gru", "señal"], "lr": [0.001, 0.1], "bias": [True]}
    assert facts["best_params"] == {"cell": "gru", "lr": 0.001, "bias": True}
    keys = ["configurations", "failed", "score", "direction", "best_score", "train_seconds"]
    assert [facts[key] for key in keys] == [4, 1, "val_accuracy", "maximize", 0.897, 3603.75]
    text = cli("check", "grid.csv", "--score", "val_loss", "--where", "lr=1e-3").out
    assert "cell=señal, lr=0.001, bias=True, with val_loss 0.3" in text
    assert "Only rows where lr is 1e-3" in text


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        SEMICOLONS,
        SEMICOLONS.replace("1500,5", "1.500,5"),
        "sep=;\n" + SEMICOLONS,
        "My sweep, second try\n\n" + CLEAN,
        "Author,Ann\nYear,2026\n" + CLEAN,
        "My sweep,,,,,,\n,,,,,,\n" + CLEAN + ",,,,,,\n\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("True", "TRUE"),
        CLEAN.replace("gru,0.1", "gru,\uff10\uff0e\uff11"),
        CLEAN.replace("ñ", "n\N{COMBINING TILDE}", 1),
        CLEAN.replace("0.897", "89.7%"),
        CLEAN.replace("1500.5", '"1,500.5"'),
        CLEAN.replace("0.001", "1e-3", 1),
        CLEAN.replace(",,,,", ",NaN,inf,N/A,"),
        CLEAN + "Total,,,,,,3603.75\n",
        CLEAN.replace("\n", "\n-,-,-,share,,share,s\n", 1),
        CLEAN.replace("\n", "\n-,-,-,-,-,-,s\n", 1),
        CLEAN.replace("señal,0.001", CLEAN.splitlines()[0] + "\nseñal,0.001"),
        pd.read_csv(io.StringIO(CLEAN)).to_csv(),
    ],
)
@pytest.mark.slow
def test_a_file_as_people_save_it_equals_the_clean_one(content):
    pd.testing.assert_frame_equal(read(content).to_frame(), read(CLEAN).to_frame())


def test_headers_in_another_case_and_compressed_files():
    Path("grid.csv.gz").write_bytes(
        gzip.compress(
            CLEAN.replace("val_accuracy", "Val Accuracy").replace("train_s", "Train S").encode()
        )
    )
    facts = described(hpsearch.read_table("grid.csv.gz"))
    assert (facts["name"], facts["best_score"], facts["train_seconds"]) == ("grid", 0.897, 3603.75)


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "is empty"),
        ("a title\n", "needs a header"),
        ("lr,val_loss\n", "no rows"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "not a whole Excel workbook"),
        (b"\x89PNG\x00\x00\x81\x8d", "not a text file"),
        (CLEAN[:-16], "Row 5 .* has 4 cells"),
        (CLEAN.replace("0.75", "OOM"), "row 4, val_accuracy is 'OOM'"),
        (CLEAN.replace("900", ""), "Row 5 has a score but no train_seconds"),
        (CLEAN.replace("900", "-900"), "row 5, train_seconds is negative"),
        (CLEAN.replace("gru,0.1", "gru,#REF!"), "lr is a number in every configuration but one"),
        (CLEAN.replace("bias", "lr"), "two columns named lr"),
        ("n;val_loss\n1;1,234\n2;2,345\n", "decimals or thousands"),
        ("lr,val_reward\n1,2\n", "--maximize or --minimize"),
        ("lr,val_accuracy_loss\n1,2\n", "--maximize or --minimize"),
        ("lr,val_f1,val_loss\n1,2,3\n", "--score, from: val_f1, val_loss"),
        ("lr,test_accuracy\n1,2\n", "--score, from: test_accuracy"),
        ("lr,val_loss\n1,\n2,\n", "No run of grid has a val_loss"),
        ("lr,epoch,val_loss\n1,1,2\n1,1,3\n", "repeats an epoch"),
        (",0.1,1\n8,0.5,0.6\n16,0.7,0.8\n", "is a matrix of scores"),
        ("C;0,1;1\ngamma;;\n8;0,5;0,6\n", "is a matrix of scores"),
        ("lr,bs=32,bs=64\n1,0.5,0.6\n2,0.7,0.8\n", "a matrix of scores"),
        ("adam,0.1,0.5\nsgd,0.1,0.7\n", "no header"),
        ("a,val_f1\n1,0.5\n\nlr,k,val_f1\n1,1,0.5\n1,2,0.6\n2,1,0.5\n", "several tables.* row 4"),
        ("lr,k,val_f1\n1,1,0.5\n2,2,0.6\n,,\nalpha,val_f1,\n1,0.5,\n", "several tables.* row 5"),
        ("GRU,\nlr,val_f1\n1,0.5\n2,0.6\nRNN,\nlr,val_f1\n1,0.7\n", "several tables.* row 5"),
        ("lr,k,val_f1\n0.333,1,0.5\n0.3333,2,0.6\n0.1,1,0.5\n0.1,2,0.4\n", "rounded in two ways"),
        ("zq,val_loss\n0.4137,1\n0.9251,2\n0.1583,3\n", "zq .it is no axis"),
        ("model_id,lr,val_loss\na,1,0.4\nb,1,0.9\n", r"model_id \(it may name runs"),
        ("mae,val_loss\n0.4,1\n0.9,2\n", "No column looks like a hyperparameter"),
        ("lr,val_acc\n1,0.8 ± 0.1\n2,0.7 ± 0.1\n", "row 2, val_acc is '0.8 ± 0.1'"),
        ("lr,val_acc\n1,0.8\n#REF!,0.7\n", "where it is '#REF!'"),
        ("adam,relu,gru,0.5\nsgd,relu,gru,0.7\n", "no header"),
        ('lr,val_loss\n1,"[3, 2, 1]"\n2,"[4, 2, 2]"\n', "val_loss holds a whole curve"),
        (CLEAN.replace("0.75", "x" * 500), "is 'x{40}...', which"),
        (CLEAN.replace("gru,0.1", "GRU,0.1"), "cell has both 'GRU' and 'gru'"),
        (
            "a,b,gap,val_loss\n1,1,70,1\n1,2,80,2\n2,1,95,3\n2,2,99,4\n",
            "gap .* --params a,b$",
        ),
    ],
)
def test_what_cannot_be_known_gets_a_message(content, message):
    with pytest.raises(hpsearch.UserError, match=message):
        read(content)


@pytest.mark.parametrize(
    "name, direction",
    [
        *[
            (name, "maximize")
            for name in ("val_acc", "dev_bleu", "val_F1", "auc", "val_neg_log_loss")
        ],
        *[(name, "minimize") for name in ("perplexity", "val_steps", "valRMSE", "val_error_rate")],
    ],
)
def test_a_name_gives_its_direction(name, direction):
    table = read(f"lr,{name}\n1,0.2\n2,0.3\n")
    assert (table.legend.score, table.direction) == (name, direction)


def test_settings_that_sound_like_metrics_are_parameters_and_ids_are_not():
    grid = {
        "loss": ["hinge", "log"],
        "precision": [16, 32],
        "warmup_steps": [0, 9],
        "test_size": [0.1, 0.2],
    }
    frame = grid_frame(grid)
    frame = frame.assign(run_id=range(16), train_loss=frame.val_accuracy / 2, timestamp=range(16))
    assert hpsearch.read_table(frame).params == list(grid)


def test_values_have_one_spelling_and_one_order():
    table = read(
        "x,val_loss\n64,1\n64.0,2\n0.15000000000000002,3\n0.15,4\nauto,5\nNone,6\n1,7\ntrue,8\n"
    )
    assert repr(table.space.parameters[0].values) == "(None, True, 0.15, 1, 64, 'auto')"
    assert len(table.runs()) == 8


def test_blanks_are_inactive_where_other_parameters_decide_them():
    frame = grid_frame(
        {"method": ["adam"], "lr": [1, 2], "depth": [None, 3]},
        {"method": ["sgd"], "lr": [1, 2], "depth": [None, 3], "momentum": [0]},
        {
            "method": ["sgd"],
            "lr": [1],
            "depth": [None, 3],
            "momentum": [0.9],
            "nesterov": [True, False],
        },
        {
            "method": ["sgd"],
            "lr": [2],
            "depth": [None, 3],
            "momentum": [0.9],
            "nesterov": [True, False],
        },
    )
    facts = described(hpsearch.read_table(frame))
    assert facts["conditions"] == {"momentum": "method is sgd", "nesterov": "momentum is 0.9"}
    assert facts["parameters"]["depth"] == [None, 3]
    assert facts["holes"] == 0


@given(
    st.integers(0, 99),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", "."), ("|", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.lists(
        st.text('abcé ,;"\n|', min_size=1).map(lambda s: f"v{s}v"),
        min_size=1,
        max_size=3,
        unique=True,
    ),
    st.sampled_from([None, 3]),
)
@pytest.mark.slow
def test_a_table_survives_any_dialect_and_any_row_order(seed, dialect, encoding, words, epochs):
    frame = grid_frame({"rate": MIXED["rate"], "word": words}, seed=seed, failed=2, epochs=epochs)
    shuffled = frame.sample(frac=1, random_state=seed)
    table = read(shuffled.to_csv(sep=dialect[0], decimal=dialect[1], index=False).encode(encoding))
    pd.testing.assert_frame_equal(
        table.to_frame(epochs=True), hpsearch.read_table(frame).to_frame(epochs=True)
    )
    pd.testing.assert_frame_equal(
        hpsearch.read_table(table.to_frame()).to_frame(), table.to_frame()
    )
    assert table.to_frame()["train_seconds"].sum() == frame["train_seconds"].sum()


def test_a_long_continuous_column_has_the_same_spellings_as_a_short_one():
    cells = [f"{n / 7000!r}" for n in range(1, 3000)] + ["0.15000000000000002", "2.0", "1e-14", ""]
    table = read("lr,val_loss\n" + "".join(f"{cell},1\n" for cell in cells))
    expected = {to_value(parse_cell(cell)) for cell in cells} - {None}
    assert repr(table.space.parameters[0].values) == repr((None, *sorted(expected)))


@given(st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FA0), min_size=1))
def test_utf_8_is_never_taken_for_another_encoding(word):
    assert read(f"net,val_loss\n{word},1\n").space.parameters[0].values == (word,)


def test_a_file_over_the_limit_is_refused_unread(cli):
    with Path("huge.csv").open("wb") as file:
        file.truncate(5 * 2**30)
    tracemalloc.start()
    try:
        assert "over the limit of 4 GiB" in cli("check", "huge.csv", code=2).err
        assert tracemalloc.get_traced_memory()[1] < 2**30
    finally:
        tracemalloc.stop()


def test_a_file_that_is_cut_inside_a_character_is_called_damaged(cli):
    Path("cut.csv").write_bytes("lr,val_loss\n0.1,1\n0.2,2\n".encode("utf-16")[:-1])
    assert "is damaged" in cli("check", "cut.csv", code=2).err


@pytest.mark.parametrize(
    "word, encoding", [("жизнь", "cp1251"), ("a\N{EN DASH}b", "cp1252"), ("größe", "cp1252")]
)
def test_the_code_pages_of_windows(word, encoding):
    table = read(f"net,val_loss\n{word},1\n".encode(encoding))
    assert table.space.parameters[0].values == (word,)


def test_a_sign_is_a_value_and_close_values_that_were_both_tried_are_two():
    table = read("init,beta,val_loss\n+,0.99,1\n-,0.99,2\n+,0.994,3\n")
    assert [p.values for p in table.space.parameters] == [("+", "-"), (0.99, 0.994)]
