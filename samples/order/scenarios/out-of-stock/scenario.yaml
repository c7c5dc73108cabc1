about: Without stock the card is never touched.
deploy: [../../order.bpmn]
steps:
  - start: order
    key: A-1
    variables: {item: lamp, quantity: 2, amount: 59.80, card: good, address: 1 Quay Street}
  - {error: hold_stock, code: OUT_OF_STOCK}
  - expect: {state: completed, completed: {hold_payment: 0}, variables: {problem: OUT_OF_STOCK}}
