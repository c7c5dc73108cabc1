about: A thrown code may be FEEL. The event with that code catches it before one with none.
source: Camunda 8's manual, Error events
deploy: [model.bpmn]
steps:
  - start: p
  - complete: a
  - expect: {incidents: [throw]}
  - {resolve: throw, action: retry, variables: {reason: NO_STOCK}}
  - expect: {open: [reorder]}
