"""The claim's services: a pretend insurer's back end that keeps its books in memory."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from amends.client import Job, handler
from amends.samples.references import reference_for

DEDUCTIBLE = Decimal("250.00")
SECOND_APPROVAL_ABOVE = Decimal("10000.00")
UNCOVERED_POLICY_PREFIX = "X"
PAYEE_WHOSE_BANK_IS_SILENT = "Faraway Holdings"


@dataclass(frozen=True)
class Entry:
    claim: str | None
    reference: str
    amount: Decimal


@dataclass
class Ledger:
    """What the back end has done, in order. The dictionaries are keyed by reference."""

    reserves: dict[str, Entry] = field(default_factory=dict)
    releases: dict[str, Entry] = field(default_factory=dict)
    report_orders: dict[str, str | None] = field(default_factory=dict)
    payments: list[Entry] = field(default_factory=list)

    def clear(self) -> None:
        for book in vars(self).values():
            book.clear()


ledger = Ledger()


@handler("check-cover")
def check_cover(job: Job) -> dict[str, Any]:
    return {"covered": not job.variables["policyNumber"].startswith(UNCOVERED_POLICY_PREFIX)}


@handler("set-reserve")
def set_reserve(job: Job) -> dict[str, Any]:
    reserve = Entry(job.business_key, reference_for(job, "RES"), Decimal(job.variables["estimate"]))
    ledger.reserves.setdefault(reserve.reference, reserve)
    return {"reserveReference": reserve.reference, "reserve": reserve.amount}


@handler("release-reserve")
def release_reserve(job: Job) -> None:
    reference = job.variables["reserveReference"]
    release = Entry(job.business_key, reference, Decimal(job.variables["reserve"]))
    ledger.releases.setdefault(reference, release)


@handler("order-report")
def order_report(job: Job) -> dict[str, Any]:
    reference = reference_for(job, "ORD")
    ledger.report_orders.setdefault(reference, job.business_key)
    return {"reportOrder": reference}


@handler("compute-amount")
def compute_amount(job: Job) -> dict[str, Any]:
    amount = max(Decimal(job.variables["assessedDamage"]) - DEDUCTIBLE, Decimal("0.00"))
    return {"amount": amount, "needsSecondApproval": amount > SECOND_APPROVAL_ABOVE}


@handler("pay-claim")
def pay_claim(job: Job) -> dict[str, Any]:
    """This bank pays whenever it is asked, so the model marks the step `never`."""
    payment = Entry(job.business_key, reference_for(job, "PAY"), Decimal(job.variables["amount"]))
    silent = job.variables["payee"] == PAYEE_WHOSE_BANK_IS_SILENT
    ledger.payments.append(payment)
    if silent:
        raise TimeoutError("The bank did not answer the payment order.")
    return {"paymentReference": payment.reference}
