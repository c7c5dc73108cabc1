about: A method of null is an incident, and not a branch.
source: The Expression Language specification, as Operaton's JUEL runs it
deploy: [model.bpmn]
steps:
  - {start: p, variables: {iban: null}}
  - expect: {incidents: [x], open: []}
  - {resolve: x, action: retry, variables: {iban: ""}}
  - expect: {open: [passed]}
