about: An error's variables reach the event that catches it, and its outputs choose among them. One that nothing catches is an incident.
source: Camunda 8's manual, Error events
deploy: [model.bpmn]
steps:
  - {start: p, variables: {reason: kept}}
  - {error: a, code: OTHER}
  - expect: {incidents: [a]}
  - {resolve: a, action: retry}
  - {error: a, code: "NO", variables: {reason: expired}}
  - expect: {open: [next], variables: {why: expired, reason: kept}}
