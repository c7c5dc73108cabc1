about: Parallel calls keep their results apart by mapping them to the output element.
source: Camunda 8's manual, Multi-instance
deploy: [model.bpmn, called.bpmn]
steps:
  - {start: p, variables: {items: [a, b], x: outer}}
  - {complete: j, where: {item: b}, variables: {x: 2}}
  - {complete: j, where: {item: a}, variables: {x: 1}}
  - expect: {variables: {all: [1, 2], x: outer}}
