about: A declined card releases the stock.
deploy: [../../order.bpmn]
steps:
  - start: order
    key: A-1
    variables: {item: lamp, quantity: 2, amount: 59.80, card: good, address: 1 Quay Street}
  - {complete: hold_stock, variables: {response: {id: ST-1}}}
  - {error: hold_payment, code: DECLINED}
  - expect: {open: [release_stock], sees: {release_stock: {stockHold: ST-1}}}
  - complete: release_stock
  - expect: {state: completed, variables: {problem: DECLINED}}
