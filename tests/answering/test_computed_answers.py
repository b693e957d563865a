import io
import json
import random
from datetime import date, timedelta
from statistics import fmean

import openpyxl
import pytest

from rag_runtime import Index
from tests.answering.folders import assert_sound, index_of

chance = random.Random(5)
ORDERS = [
    (f"SO-{1000 + number}", date(2024, 1, 1) + timedelta(chance.randrange(700)), chance.choice(["Acme Ltd", "Globex", "Müller"]),
     chance.randint(1, 9), chance.randrange(500, 300_000) / 100, chance.choice(["Yes", "No"]))
    for number in range(400)
]  # fmt: skip
CSV = "Order ID,Order Date,Customer,Quantity,Total,Shipped\n" + "".join(
    f'{key},{day},{customer},{count},"${total:,.2f}",{shipped}\n'
    for key, day, customer, count, total, shipped in ORDERS
)


def workbook():
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.title = "Crew"
    for row in [
        ("Name", "Team", "Salary"),
        ("Ada", "IT", 50),
        ("Bo", "IT", 70),
        ("Cy", "Deck", 70),
        ("Di", "Deck", None),
        ("Total", None, 190),
    ]:
        book.active.append(row)
    book.save(data)
    return data.getvalue()


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    rule = "The maximum quantity for an order is 12."
    return index_of(tmp_path_factory, {"orders.csv": CSV, "ship.xlsx": workbook(), "rules.txt": rule})


def totals(test):
    return [row[4] for row in ORDERS if test(*row)]


@pytest.mark.parametrize(
    "question, expected",
    [
        ("How many orders are there?", "There are 400 rows"),
        ("how many orders did acme place in 2024", f"There are {len(totals(lambda _, day, who, *__: who == 'Acme Ltd' and day.year == 2024))} rows"),
        ("how many orders haven't shipped", f"There are {len(totals(lambda *row: row[5] == 'No'))} rows"),
        ("How many orders over $2,500 since 3 March 2025?", f"There are {len(totals(lambda *row: row[4] > 2500 and row[1] >= date(2025, 3, 3)))} rows"),
        ("total sales to Muller in Q2 2024", f"${sum(totals(lambda _, day, who, *__: who == 'Müller' and date(2024, 4, 1) <= day < date(2024, 7, 1))):,.2f}"),
        ("average order total except Globex", f"${fmean(totals(lambda *row: row[2] != 'Globex')):,.2f}"),
        ("What is the largest order?", max(ORDERS, key=lambda row: row[4])[0]),
        ("Which order is the earliest?", str(min(row[1] for row in ORDERS))),
        ("total by customer", f"Globex: ${sum(totals(lambda *row: row[2] == 'Globex')):,.2f}"),
        ("How many different customers are there?", "Customer is 3"),
        ("How many people work in IT?", "There are 2 rows where Team is IT, out of 4 in ship.xlsx, sheet Crew"),
        ("What is the total salary?", "The sum of Salary is 190, over 3 rows of 4"),
        ("Who earns the most?", "Bo | IT | 70\nCy | Deck | 70"),
    ],
)  # fmt: skip
def test_it_is_computed_over_the_whole_table(index, question, expected):
    answer = index.ask(question)
    assert_sound(index, answer)
    assert (answer.mode, answer.status) == ("computed", "answered")
    assert expected in answer.text


@pytest.mark.parametrize(
    "question, cause",
    [
        ("How many women work in IT?", '"women"'),
        ("How many orders came from Initech?", '"Initech"'),
        ("How many orders were there in March?", "no year"),
        ("How many orders are from Globex or over $100?", '"or"'),
    ],
)
def test_a_question_that_does_not_map_is_unsure(index, question, cause):
    answer = index.ask(question)
    assert answer.status == "unsure"
    assert cause in answer.reason


def test_a_sentence_that_states_it_beats_a_computation(index):
    assert index.ask("What is the maximum quantity for an order?").citations[0].passage.document == "rules.txt"


@pytest.mark.parametrize(
    "cells, status, expected",
    [
        (["1.200,50 €", "300,25 €", "2,00 €"], "answered", "1,502.75"),
        (["£1,000", "(£250)", "-£50"], "answered", "£700"),
        (["£10", "$20", "£30"], "unsure", "mixes units"),
        (["1", "2", "3", "4", "tbc"], "unsure", '"tbc"'),
    ],
)
def test_how_numbers_are_written(tmp_path_factory, cells, status, expected):
    rows = "".join(f"item {letter};{cell}\n" for letter, cell in zip("bcdef", cells, strict=False))
    answer = index_of(tmp_path_factory, {"costs.csv": f"Item;Amount\n{rows}"}).ask("What is the total amount?")
    assert answer.status == status
    assert expected in answer.text


def test_two_tables_that_both_fit_are_told_apart_by_name(tmp_path_factory):
    index = index_of(
        tmp_path_factory,
        {f"{town}.csv": f"Item,Amount\nrope,{n}\ntar,{n}\n" for town, n in (("hull", 1), ("leith", 4))},
    )
    assert index.ask("What is the total amount?").status == "unsure"
    for answer in (
        index.ask("What is the total amount in Leith?"),
        index.ask("What is the total amount?", where={"path": "leith.csv"}),
    ):
        assert answer.status == "answered" and "is 8," in answer.text


PLAN = {"operation": "count", "conditions": [{"column": "Shipped", "test": "is", "values": ["No"]}]}


@pytest.mark.parametrize(
    "reply, status",
    [
        (f"```json\n{json.dumps(PLAN)}\n```", "answered"),
        (json.dumps(PLAN).replace("Shipped", "__import__('os')"), "unsure"),
        (json.dumps(PLAN).replace('"No"', '"Pending"'), "unsure"),
        ('{"operation": "exec", "code": "1"}', "unsure"),
    ],
)
def test_an_llm_fills_in_the_plan_and_nothing_else(index, llm, reply, status):
    llm.script(reply)
    with_llm = Index.open(index._releases.store.folder)
    assert with_llm.ask("How many orders are there?").mode == "computed" and llm.requests == []
    answer = with_llm.ask("How many orders are outstanding?")
    assert (answer.status, answer.usage.completion_tokens) == (status, 20)
    assert (f"There are {len(totals(lambda *row: row[5] == 'No'))} rows" in answer.text) == (status == "answered")


SALES = """Date,Product,Region,Length (m),Revenue
2023-02-10,Widget,North,5,100
2023-11-10,Gadget,South,2,200
2024-01-10,Widget,US,1,400
2024-02-10,Gadget,North,3,800
2024-05-10,Widget,North,4,1600
All of them,,,,3100
"""


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    fees = "Payee,Fee,Currency\nMay,100,USD\nMay,20000,JPY\nBo,5,USD\n"
    return index_of(
        tmp_path_factory, {"sales.csv": SALES, "fees.csv": fees, "de.csv": "Ort;Umsatz\nKöln;1.200\nUlm;900\n"}
    )


@pytest.mark.parametrize(
    "question, total",
    [
        ("Total revenue", "3,100"),
        ("Total revenue in 2023 and 2024", "3,100"),
        ("Total revenue between November and February 2024", "1,400"),
        ("Total revenue from February 2024 on", "2,400"),
        ("Total revenue as of January 2024", "700"),
        ("Total revenue for all but Widget", "1,000"),
        ("Total revenue in the us", "400"),
    ],
)
def test_no_small_word_is_passed_over(sales, question, total):
    answer = sales.ask(question)
    assert answer.status == "answered" and f"Revenue is {total}," in answer.text


@pytest.mark.parametrize(
    "question",
    [
        "Total revenue for Q1 2023 vs Q2 2024",
        "Total revenue in 2022 and 2024",
        "Total and average revenue",
        "Highest and lowest revenue",
        "Total revenue of Widget in North and Gadget in South",
        "How many sales have a length over 3m?",
        "How many sales have revenue over ３?",
        "Total fee for May",
        "What is the total Umsatz?",
    ],
)
def test_what_cannot_be_computed_without_doubt_is_not_answered(sales, question):
    assert sales.ask(question).status == "unsure"


def test_a_follow_up_changes_what_is_computed(sales):
    assert (
        "mean of Revenue is 700,"
        in sales.ask("and the average?", history=[("Total revenue for Widget?", "2,100")]).text
    )
