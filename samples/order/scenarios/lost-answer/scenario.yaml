about: A charge whose answer is lost is never sent again. A lead marks it done.
deploy: [../../order.bpmn]
steps:
  - start: order
    key: A-1
    variables: {item: lamp, quantity: 2, amount: 59.80, card: good, address: 1 Quay Street}
  - {complete: hold_stock, variables: {response: {id: ST-1}}}
  - {complete: hold_payment, variables: {response: {id: PAY-1}}}
  - complete: take_stock
  - {fail: charge_payment, outcome: unknown}
  - advance: P1D
  - expect: {incidents: [charge_payment], available: []}
  - {resolve: charge_payment, action: done, variables: {receipt: RCP-1}}
  - expect: {open: [book_parcel], variables: {receipt: RCP-1}}
