about: A variable that the case does not have is an incident, even under empty.
source: The Expression Language specification, as Operaton's JUEL runs it
deploy: [model.bpmn]
steps:
  - start: p
  - expect: {incidents: [x]}
  - {resolve: x, action: retry, variables: {iban: null}}
  - expect: {open: [taken]}
