about: In Java's patterns a word character is ASCII.
source: The Expression Language specification, as Operaton's JUEL runs it
deploy: [model.bpmn]
steps:
  - {start: p, variables: {name: Jorg}}
  - {start: p, variables: {name: Jörg}}
  - expect: {open: [taken, passed]}
