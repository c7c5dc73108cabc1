about: A result goes to the nearest scope that has its name, and otherwise to the case.
source: Camunda 8's manual, Variables
deploy: [model.bpmn]
steps:
  - {start: p, variables: {b: 1, c: outer}}
  - {complete: a, variables: {b: 2, c: 3, d: 4}}
  - expect: {sees: {look: {c: 3}}, variables: {b: 2, c: outer, d: 4}}
  - complete: look
  - expect: {ended: true, variables: {c: outer, kept: 3}}
