about: A condition on a missing variable does not hold yet, and a filter says which changes count.
source: Camunda 8's manual, Conditionals
deploy: [model.bpmn]
steps:
  - start: p
  - set: {x: 11}
  - expect: {open: [a], incidents: []}
  - set: {x: 12}
  - expect: {open: [look]}
