import pytest
from hypothesis import given
from hypothesis import strategies as st

from rag_runtime.retrieval.rewriting.glossary import Glossary


@pytest.mark.parametrize(
    "text, short, long",
    [
        ("Staff accrue paid time off (PTO) monthly.", "PTO", "paid time off"),
        ('It is filed with the Food and Drug Administration (the "FDA").', "FDA", "Food and Drug Administration"),
        ("We offer service-level\nagreements (SLAs; see below).", "SLA", "service-level agreements"),
        ("Selling, general and administrative (“SG&A”) costs rose.", "SG&A", "Selling, general and administrative"),
        ("It makes messenger RNA (mRNA).", "mrna", "messenger RNA"),
        ("The enzyme protein phosphatase (PP) acts first.", "PP", "protein phosphatase"),
        ("Die Kraftfahrzeugsteuer (KFZ) ist fällig.", "KFZ", "Kraftfahrzeugsteuer"),
        ("Ask the DPO (data protection officer) first.", "DPO", "data protection officer"),
        ("- **RTO**: recovery time objective\n- **RPO**: recovery point objective", "RPO", "recovery point objective"),
        ("| RRU | roadside recovery unit |", "RRUs", "roadside recovery unit"),
        ("MFA stands for multi-factor authentication.", "MFA", "multi-factor authentication"),
        ("DEI stands for diversity, equity and inclusion.", "DEI", "diversity, equity and inclusion"),
        ("`PTO`: Paid time off for holidays", "PTO", "Paid time off"),
        ("| Paid time off | PTO |", "PTO", "Paid time off"),
        ("OTP\tone-time password", "OTP", "one-time password"),
        ("We follow the Know Your Customer (KYC) rules.", "KYC", "Know Your Customer"),
        ("Use a purchase order (PO). Go to the post office (PO).", "PO", "purchase order"),
    ],
)
def test_a_definition(text, short, long):
    assert Glossary(text).of_short(short).long == long


@pytest.mark.parametrize(
    "text, short",
    [
        ("Sales rose in Britain (UK).", "UK"),
        ("The results were sent to the bank (RB).", "RB"),
        ("PM: Paul Miller", "PM"),
        ("| Helen Roberts | HR |", "HR"),
        ("The price is fixed. Time off (PTO) is extra.", "PTO"),
        ("NOTE: note the date", "NOTE"),
        ("He is an army doctor (ad).", "ad"),
    ],
)
def test_what_is_no_definition(text, short):
    assert Glossary(text).of_short(short) is None


def test_an_entry_is_told_from_a_definition_in_passing():
    entries = ["Paid time off (PTO): days away.", "- **PTO**: paid time off", "| PTO | paid time off |"]
    in_passing = ["Paid time off (PTO) is shared.", "PTO (paid time off) is shared.", "You get paid time off (PTO)."]
    assert [Glossary(text).of_short("PTO").is_entry for text in entries + in_passing] == [True] * 3 + [False] * 3


@given(
    st.lists(st.sampled_from([*"():|_&-s'ßİ2 \n", "AB", "ABs", "a", "able", "bay", "of", "漢", "ÉÉ", "²"])).map("".join)
)
def test_any_text_has_a_glossary_of_its_own_words(text):
    found = Glossary(text).of_short("AB")
    assert found is None or found.long in " ".join(text.split())
