about: If the hold on the stock has expired, nothing is charged.
deploy: [../../order.bpmn]
steps:
  - start: order
    key: A-1
    variables: {item: lamp, quantity: 2, amount: 59.80, card: good, address: 1 Quay Street}
  - {complete: hold_stock, variables: {response: {id: ST-1}}}
  - {complete: hold_payment, variables: {response: {id: PAY-1}}}
  - {error: take_stock, code: HOLD_EXPIRED}
  - expect: {open: [release_payment]}
  - complete: release_payment
  - complete: release_stock
  - expect: {state: completed, completed: {charge_payment: 0}}
