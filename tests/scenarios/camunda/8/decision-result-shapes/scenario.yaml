about: A table gives a value, a map, a list, a sum or null.
source: Camunda 8's manual, Hit policy
deploy: [model.bpmn, rules.dmn]
steps:
  - {start: p, variables: {n: 5}}
  - expect: {ended: true, variables: {one: 1, row: {a: 1, b: 2}, all: [1, 2], total: 3, none: null}}
