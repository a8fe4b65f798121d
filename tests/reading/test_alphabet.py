# ruff: noqa: RUF001

import pytest

from pss_fast.reading.alphabet import restore_scripts, to_symbols

PAGES = [
    ["Příliš žluťoučký kůň", "Zażółć gęślą jaźń", "Þórður á Ísafirði", "İğneada'da şişe", "Straße"],
    ["ПРОТОКОЛ № 5", "Собрание состоялось в срок, а не сразу", "ТСН", "Пишите на info@example.org"],
    ["Їжак і ґудзик є", "Раздел XIX"],
    ["ΕΛΛΗΝΙΚΗ ΔΗΜΟΚΡΑΤΙΑ", "Το κόστος του έργου", "ΠΡΟΣ", "Αρχείο PDF και Word"],
    ["Dear Sir, the total for your order is 5 μg", "and a copy goes to Иван Жуков", "PEACE"],
]


@pytest.mark.parametrize("lines", PAGES)
def test_text_comes_back_in_its_own_script(lines):
    assert restore_scripts([to_symbols(line) for line in lines]) == lines


def test_letters_that_look_alike_are_one_symbol():
    assert to_symbols("PEKA") == to_symbols("РЕКА") == to_symbols("ΡΕΚΑ")


def test_a_stray_letter_takes_the_script_of_its_word():
    assert restore_scripts(["the marкet is rising"]) == ["the market is rising"]
    assert restore_scripts(["пpuмep длu чтeния"]) == ["пример дли чтения"]


def test_a_cyrillic_word_gets_one_case():
    assert restore_scripts(["ВыСОТЫ ДолжнОСть кВт КВитанцияМ"]) == [
        "ВЫСОТЫ Должность кВт Квитанциям"
    ]


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("第 2 页，共 13 页", "2 13"),
        ("صفحة 7", "7"),
        ("“ofﬁce” – Name: ______ 4 ........ 17", '"office" - Name: 4 17'),
        ("snow ☃", None),
    ],
)
def test_what_a_line_is_labelled_with(text, symbols):
    assert to_symbols(text) == symbols
