about: An order ships last, and from then on cannot be undone.
deploy: [../../order.bpmn]
steps:
  - start: order
    key: A-1
    variables: {item: lamp, quantity: 2, amount: 59.80, card: good, address: 1 Quay Street}
  - {complete: hold_stock, variables: {response: {id: ST-1}}}
  - {complete: hold_payment, variables: {response: {id: PAY-1}}}
  - complete: take_stock
  - {complete: charge_payment, variables: {response: {receipt: RCP-1}}}
  - {complete: book_parcel, variables: {response: {id: PCL-1}}}
  - {complete: ship_parcel, variables: {response: {tracking: TRACK-1}}}
  - expect: {state: completed, variables: {receipt: RCP-1, tracking: TRACK-1}}
  - {cancel: undo, rejected: true}
