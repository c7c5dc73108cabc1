about: By default a called process gets all variables, and gives all back.
source: Camunda 8's manual, Call activities
deploy: [model.bpmn, called.bpmn]
steps:
  - {start: p, variables: {a: 1}}
  - expect: {sees: {j: {a: 1, extra: 2}}}
  - {complete: j, variables: {a: 5, b: 2}}
  - expect: {ended: true, variables: {a: 5, b: 2}}
