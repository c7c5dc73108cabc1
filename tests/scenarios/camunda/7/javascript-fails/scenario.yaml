about: A script that throws is an incident, and writes nothing.
source: Camunda 7's manual, Scripting
deploy: [model.bpmn]
steps:
  - {start: p, variables: {state: new}}
  - expect: {incidents: [s], variables: {state: new}}
  - {resolve: s, action: retry, variables: {customer: {name: Ada}}}
  - expect: {open: [a], variables: {state: begun, name: Ada}}
