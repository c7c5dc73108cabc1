about: The key is fixed when the wait begins. An early message is kept, and outputs choose among its variables.
source: Camunda 8's manual, Messages
deploy: [model.bpmn]
steps:
  - {start: p, key: K, variables: {order: {id: 7}, amount: 0}}
  - {message: Paid, key: K, variables: {amount: 1}}
  - {message: Paid, key: 7, variables: {amount: 5}}
  - complete: a
  - expect: {open: [next], variables: {sum: 5, amount: 0}}
