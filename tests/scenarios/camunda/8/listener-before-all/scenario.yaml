about: A listener on beforeAll runs once, and may give the collection.
source: Camunda 8's manual, Execution listeners
deploy: [model.bpmn]
steps:
  - {start: p, variables: {items: []}}
  - {complete: "a#all1", variables: {items: [x, y]}}
  - expect: {open: [a, a], variables: {items: []}}
