about: Text cannot be searched for null.
source: The Expression Language specification, as Operaton's JUEL runs it
deploy: [model.bpmn]
steps:
  - {start: p, variables: {name: Ada, part: null}}
  - expect: {incidents: [x], open: []}
