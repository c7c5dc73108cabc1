"""The trip's services: a pretend airline and hotel chain that keep their books in memory."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from amends.client import BusinessError, Job, handler
from amends.samples.references import reference_for

FLIGHT_PRICE = Decimal("240.00")
FLIGHT_CANCELLATION_FEE = Decimal("45.00")
PRICE_PER_NIGHT = Decimal("110.00")
FULL_HOTEL_PREFIX = "Grand"


@dataclass(frozen=True)
class Booking:
    trip: str | None
    reference: str
    item: str
    price: Decimal


@dataclass(frozen=True)
class Cancellation:
    trip: str | None
    reference: str
    refund: Decimal


@dataclass
class Ledger:
    """What the back ends have done, in order, keyed by booking reference."""

    bookings: dict[str, Booking] = field(default_factory=dict)
    cancellations: dict[str, Cancellation] = field(default_factory=dict)

    def clear(self) -> None:
        self.bookings.clear()
        self.cancellations.clear()


ledger = Ledger()


@handler("book-flight")
def book_flight(job: Job) -> dict[str, Any]:
    route = f"{job.variables['departure']} to {job.variables['arrival']}"
    return _book(job, "FL", route, FLIGHT_PRICE)


@handler("cancel-flight")
def cancel_flight(job: Job) -> dict[str, Any]:
    return _cancel(job, FLIGHT_CANCELLATION_FEE)


@handler("book-hotel")
def book_hotel(job: Job) -> dict[str, Any]:
    hotel = job.variables.get("hotel")
    if not hotel or hotel.startswith(FULL_HOTEL_PREFIX):
        problem = f"{hotel} is full." if hotel else "No hotel was named."
        raise BusinessError("NO_ROOM", problem, {"hotelProblem": problem})
    return _book(job, "HO", hotel, PRICE_PER_NIGHT * job.variables["nights"])


@handler("cancel-hotel")
def cancel_hotel(job: Job) -> dict[str, Any]:
    return _cancel(job, fee=Decimal(0))


def _book(job: Job, prefix: str, item: str, price: Decimal) -> dict[str, Any]:
    booking = Booking(job.business_key, reference_for(job, prefix), item, price)
    ledger.bookings.setdefault(booking.reference, booking)
    return {"bookingReference": booking.reference, "price": price}


def _cancel(job: Job, fee: Decimal) -> dict[str, Any]:
    # Every booking sets the same two variables, yet an undo sees those of the step it undoes.
    reference = job.variables["bookingReference"]
    refund = Decimal(job.variables["price"]) - fee
    ledger.cancellations.setdefault(reference, Cancellation(job.business_key, reference, refund))
    return {"refunded": Decimal(job.variables.get("refunded", 0)) + refund}
