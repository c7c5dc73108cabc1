about: The transaction undoes its own steps, and then the holds are released.
deploy: [../../order.bpmn]
steps:
  - start: order
    key: A-1
    variables: {item: lamp, quantity: 2, amount: 59.80, card: good, address: 1 Quay Street}
  - {complete: hold_stock, variables: {response: {id: ST-1}}}
  - {complete: hold_payment, variables: {response: {id: PAY-1}}}
  - complete: take_stock
  - {complete: charge_payment, variables: {response: {receipt: RCP-1}}}
  - {error: book_parcel, code: UNDELIVERABLE}
  - expect: {open: [refund_payment]}
  - complete: refund_payment
  - complete: put_stock_back
  - expect: {open: [release_payment]}
  - complete: release_payment
  - complete: release_stock
  - expect: {state: completed, variables: {problem: UNDELIVERABLE}}
