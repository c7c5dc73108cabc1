about: The customer cancels. The flights are undone last first, each with its own reference.
deploy: [../../trip.bpmn]
steps:
  - start: trip
    key: T-1
    variables: {origin: Berlin, stopover: Lisbon, destination: Funchal, firstHotel: Grand Palace, otherHotel: Grand View}
  - {complete: book_first_flight, variables: {bookingReference: FL-1}}
  - {complete: book_second_flight, variables: {bookingReference: FL-2}}
  - {complete: book_return_flight, variables: {bookingReference: FL-3}}
  - {error: book_hotel, code: NO_ROOM}
  - {error: book_other_hotel, code: NO_ROOM}
  - {complete: record_decision, as: agent, groups: [travel], variables: {decision: cancel}}
  - expect: {open: [cancel_return_flight], sees: {cancel_return_flight: {bookingReference: FL-3}}}
  - complete: cancel_return_flight
  - expect: {open: [cancel_second_flight], sees: {cancel_second_flight: {bookingReference: FL-2}}}
  - complete: cancel_second_flight
  - expect: {open: [cancel_first_flight], sees: {cancel_first_flight: {bookingReference: FL-1}}}
  - complete: cancel_first_flight
  - expect: {state: completed, completed: {trip_cancelled: 1, cancel_hotel: 0}}
