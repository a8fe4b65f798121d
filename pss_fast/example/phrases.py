"""Filler for generated mail. It reads like business English and means nothing."""

from random import Random

_SUBJECTS = (
    "the supplier, our office, the committee, each tenant, the contractor, your account team, "
    "the insurer, the board, the purchasing department, an independent auditor, the applicant"
)
_VERBS = (
    "will review, has confirmed, must return, may extend, did not receive, expects, has approved, "
    "will forward, is asked to sign, keeps a copy of, shall pay for, has withdrawn, recommends"
)
_OBJECTS = (
    "the revised schedule, all outstanding invoices, the maintenance agreement, a written "
    "statement, the annual budget, the inspection report, any change of address, the delivery "
    "terms, the warranty claim, a second estimate, the renewal notice, the insurance certificate"
)
_TAILS = (
    "within thirty days, before the end of the quarter, as agreed at the last meeting, at no "
    "extra charge, unless stated otherwise, once the work is complete, on request, in accordance "
    "with the general terms, by registered mail, after the site visit, for the coming year"
)
_GOODS = (
    "Copy paper, Toner cartridge, Freight, Site inspection, Steel shelving, Cleaning service, "
    "Archive boxes, Consulting hours, Licence renewal, Spare parts kit, Pallet storage, Cable"
)
_TRADES = "Freight Insurance Supplies Engineering Utilities Housing Bank Laboratories Printing"
_PLACES = "Harbour Mill Station Market Bridge Orchard Canal Quarry Meadow Castle"
_MONTHS = "January February March April May June July August September October November December"


def _pick(random: Random, choices: str) -> str:
    return random.choice(choices.split(", "))


def sentence(random: Random) -> str:
    def clause() -> str:
        parts = (_SUBJECTS, _VERBS, _OBJECTS, _TAILS)[: random.choice((3, 4, 4))]
        return " ".join(_pick(random, part) for part in parts)

    clauses = [clause() for _ in range(random.choice((1, 1, 2)))]
    return random.choice((", and ", ", but ", " because ")).join(clauses).capitalize() + "."


def paragraph(random: Random) -> str:
    return " ".join(sentence(random) for _ in range(random.randint(1, 7)))


def topic(random: Random) -> str:
    return _pick(random, _OBJECTS).split(" ", 1)[1].capitalize()


def article(random: Random) -> str:
    return _pick(random, _GOODS)


def organisation(random: Random) -> str:
    prefix = random.choice(("Example", "Sample", "Specimen"))
    return f"{prefix} {random.choice(_TRADES.split())} {random.choice(('Ltd', 'Inc.', 'Group'))}"


def address(random: Random) -> list[str]:
    street = f"{random.randint(1, 240)} {random.choice(_PLACES.split())} Road"
    return [street, f"Exampleton {random.randint(10000, 99999)}"]


def date(random: Random) -> str:
    return f"{random.randint(1, 28)} {random.choice(_MONTHS.split())} {random.randint(2015, 2026)}"


def reference(random: Random) -> str:
    return f"{random.choice('ABCKMRT')}{random.choice('DLNPSX')}-{random.randint(10000, 999999)}"


def amount(random: Random) -> str:
    return f"{random.lognormvariate(5, 1.3):,.2f}"
