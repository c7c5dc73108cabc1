about: If the hold on the card has expired, the stock is put back.
deploy: [../../order.bpmn]
steps:
  - start: order
    key: A-1
    variables: {item: lamp, quantity: 2, amount: 59.80, card: good, address: 1 Quay Street}
  - {complete: hold_stock, variables: {response: {id: ST-1}}}
  - {complete: hold_payment, variables: {response: {id: PAY-1}}}
  - complete: take_stock
  - {error: charge_payment, code: HOLD_EXPIRED}
  - expect: {open: [put_stock_back]}
  - complete: put_stock_back
  - expect: {open: [release_payment]}
  - complete: release_payment
  - complete: release_stock
  - expect: {state: completed, completed: {refund_payment: 0}}
