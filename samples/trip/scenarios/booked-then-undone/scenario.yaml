about: A finished trip can still be undone, hotel first.
deploy: [../../trip.bpmn]
steps:
  - start: trip
    key: T-1
    variables: {origin: Berlin, stopover: Lisbon, destination: Funchal, firstHotel: Grand Palace, otherHotel: Grand View}
  - {complete: book_first_flight, variables: {bookingReference: FL-1}}
  - {complete: book_second_flight, variables: {bookingReference: FL-2}}
  - {complete: book_return_flight, variables: {bookingReference: FL-3}}
  - {complete: book_hotel, variables: {bookingReference: HO-1}}
  - expect: {state: completed, completed: {trip_booked: 1}}
  - cancel: undo
  - expect: {open: [cancel_hotel], sees: {cancel_hotel: {bookingReference: HO-1}}}
  - complete: cancel_hotel
  - expect: {open: [cancel_return_flight], sees: {cancel_return_flight: {bookingReference: FL-3}}}
  - complete: cancel_return_flight
  - expect: {open: [cancel_second_flight], sees: {cancel_second_flight: {bookingReference: FL-2}}}
  - complete: cancel_second_flight
  - expect: {open: [cancel_first_flight], sees: {cancel_first_flight: {bookingReference: FL-1}}}
  - complete: cancel_first_flight
  - expect: {state: compensated}
