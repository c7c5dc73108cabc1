about: An empty collection skips the activity, and gives an empty list.
source: Camunda 8's manual, Multi-instance
deploy: [model.bpmn]
steps:
  - {start: p, variables: {items: []}}
  - expect: {ended: true, variables: {results: []}}
