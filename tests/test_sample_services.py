"""The samples' business rules, and the promises that their models make about repeats."""

from decimal import Decimal

import pytest

from amends.client import BusinessError, Job
from amends.samples.claim import services as claim
from amends.samples.trip import services as trip


@pytest.fixture(autouse=True)
def empty_ledgers():
    claim.ledger.clear()
    trip.ledger.clear()


def job(key="step", **variables):
    return Job(
        id="attempt",
        topic="topic",
        case_id="case",
        business_key="4711",
        process="process",
        version=1,
        element="element",
        attempt=1,
        idempotency_key=key,
        undoes_key=None,
        variables=variables,
    )


@pytest.mark.parametrize(("policy", "covered"), [("H-100", True), ("X-100", False)])
def test_the_policy_decides_the_cover(policy, covered):
    assert claim.check_cover(job(policyNumber=policy)) == {"covered": covered}


@pytest.mark.parametrize(
    ("damage", "amount", "second"),
    [(100, "0", False), (10250, "10000", False), (Decimal("10250.01"), "10000.01", True)],
)
def test_only_an_amount_above_ten_thousand_needs_a_second_approval(damage, amount, second):
    result = claim.compute_amount(job(assessedDamage=damage))
    assert result == {"amount": Decimal(amount), "needsSecondApproval": second}


def test_a_repeated_reserve_is_set_aside_and_released_once():
    for _ in range(2):
        reserve = claim.set_reserve(job(estimate=900))
        claim.release_reserve(job("undo", **reserve))
    assert [entry.amount for entry in claim.ledger.reserves.values()] == [900]
    assert claim.ledger.releases == claim.ledger.reserves


def test_the_bank_pays_whenever_asked_even_if_its_answer_is_lost():
    for _ in range(2):
        with pytest.raises(TimeoutError):
            claim.pay_claim(job(amount=500, payee="Faraway Holdings"))
    assert [payment.amount for payment in claim.ledger.payments] == [500, 500]


def test_each_flight_is_booked_and_partly_refunded_once_under_its_own_reference():
    flights = [trip.book_flight(job(key, departure="A", arrival="B")) for key in "1123"]
    for flight in reversed(flights):
        assert trip.cancel_flight(job("undo", refunded=5, **flight)) == {"refunded": 200}
    assert len(trip.ledger.bookings) == 3
    assert list(trip.ledger.cancellations) == list(reversed(trip.ledger.bookings))


def test_a_hotel_is_refunded_in_full():
    booking = trip.book_hotel(job(hotel="Harbour Inn", nights=3))
    assert trip.cancel_hotel(job("undo", **booking)) == {"refunded": 330}


@pytest.mark.parametrize(
    ("hotel", "problem"), [("Grand Plaza", "Grand Plaza is full."), (None, "No hotel was named.")]
)
def test_no_room_is_a_business_error(hotel, problem):
    with pytest.raises(BusinessError) as raised:
        trip.book_hotel(job(hotel=hotel, nights=3))
    assert (raised.value.code, raised.value.variables) == ("NO_ROOM", {"hotelProblem": problem})
    assert not trip.ledger.bookings
