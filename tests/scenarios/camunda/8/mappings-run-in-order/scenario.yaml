about: A mapping reads those before it. A dotted input makes a new map, and can still read the one that it hides.
source: Camunda 8's manual, Variables
deploy: [model.bpmn]
steps:
  - {start: p, variables: {order: {net: 5}, name: Ada}}
  - expect: {sees: {pay: {order: {total: 10, tax: 5}, copy: 10, to: {name: fixed, who: Ada}}}}
  - expect: {variables: {order: {net: 5}}}
