import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factorgraph.crowd.text.normalising import merge_answers, normalised


@pytest.mark.parametrize(
    ("form", "spellings"),
    [
        ("emile zola", [" Émile  Zola.", "EMILE\tZOLA!", "E\u0301mile\u00a0Zola", "“Emile Zola”", "'Emile Zola'"]),
        ("jean paul", ["Jean-Paul", "Jean – Paul", "jean_paul", "Jean, Paul", "Jean (Paul)"]),
        ("usa", ["U.S.A.", "U. S. A", "ＵＳＡ"]),
        ("jk rowling", ["J.K. Rowling", "J. K. Rowling"]),
        ("oleary", ["O'Leary", "O’Leary"]),
        ("7:10 am", ["7:10 a.m.", "7:10 AM"]),
        ("strasse", ["Straße"]),
        ("lodz", ["Łódź"]),
        ("-1.5", ["−1.5", " -1.5."]),
        ("c++", ["C++.", "C ++"]),
        ("a-", ["A−", "A -"]),
        ("москва", ["МОСКВА", "Москва!"]),
        ("東京", ["東京。"]),
    ],
)
def test_spellings_of_one_answer_share_a_form(form, spellings):
    assert {normalised(spelling) for spelling in spellings} == {form}


@pytest.mark.parametrize(
    "answers",
    [
        ["1.5", "15", "-1.5", "1,5", "1 5", "1/5", "1:5", "1-5", ".15", "15%", "$15", "€15", "1⁵", "15!", "(15)"],
        ["1.5 kg", "15 kg", "-1.5 kg", "1 5 kg", ".5 kg", "5 kg", "-.5 kg", "-5 kg", "<5 kg", "~5 kg"],
        ["C", "C++", "C#", "C♯", "C♭", ".NET", "NET"],
        ["A", "A+", "A-", "A*", "AB-", "AB", "AB+", "A- grade", "A grade"],
        ["👍", "👎", "👍🏽", "good 👍", "good 👎", "good", ":)", ":(", ":D", ";D", "D", "?", "!", "-", "--", ".", ""],
        ["good :)", "good :(", "good"],
        ["мой", "мои", "か", "が", "कल", "काल", "कुल", "ไม่", "ไม้", "東京", "京都"],
        ["x-y", "x y", "x+y", "x/y", "x=y", "x!=y", "x≠y", "(x+y)*z", "x+y*z", "f", "f'", "f(x)", "f x", "-x", "x"],
        ["5' pole", '5" pole', "5 pole"],
    ],
)
def test_symbols_that_carry_meaning_keep_answers_apart(answers):
    assert len({normalised(answer) for answer in answers}) == len(answers)


def test_the_commonest_spelling_names_an_answer():
    codes, names = merge_answers(pa.array(["paris", "Rome", "Paris.", "PARIS"]), np.array([2, 1, 5, 0]))
    assert names.to_pylist() == ["Paris.", "Rome"]
    assert codes.tolist() == [0, 1, 0, 0]


@given(st.permutations(["zola", "Zola", "ZOLA.", "é", "E", "1.5", "15"]))
def test_ties_do_not_depend_on_order(spellings):
    codes, names = merge_answers(pa.array(spellings), np.ones(len(spellings), dtype=np.uint32))
    assert names.to_pylist() == ["1.5", "15", "E", "Zola", "é"]
    assert [normalised(name) for name in names.take(codes).to_pylist()] == [normalised(s) for s in spellings]
