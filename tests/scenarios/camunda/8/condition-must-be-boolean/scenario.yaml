about: A missing variable is null, and a condition that gives null is an incident.
source: Camunda 8's manual, Exclusive gateways
deploy: [model.bpmn]
steps:
  - start: p
  - complete: a
  - expect: {incidents: [x]}
  - {resolve: x, action: retry, variables: {total: 101}}
  - expect: {open: [big]}
