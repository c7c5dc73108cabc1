about: The customer names another hotel. An undo cancels that one, not those that were full.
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
  - {complete: record_decision, variables: {decision: otherHotel, otherHotel: Harbour Inn}}
  - expect: {sees: {book_other_hotel: {hotel: Harbour Inn}}}
  - {complete: book_other_hotel, variables: {bookingReference: HO-2}}
  - expect: {state: completed}
  - cancel: undo
  - expect: {open: [cancel_other_hotel], sees: {cancel_other_hotel: {bookingReference: HO-2}}}
  - complete: cancel_other_hotel
  - expect: {open: [cancel_return_flight]}
