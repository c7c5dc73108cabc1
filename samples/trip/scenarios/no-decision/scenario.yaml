about: After two days a lead follows up. Nothing is decided for the customer.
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
  - advance: P2D
  - expect: {open: [record_decision, follow_up]}
  - {complete: follow_up, as: lead, groups: [leads]}
  - advance: P30D
  - expect: {open: [record_decision], completed: {followed_up: 1, undo_bookings: 0}}
