about: Expressions inside a loop see its outputs so far. Once interrupted, it gives none.
source: Camunda 8's manual, Multi-instance
deploy: [model.bpmn]
steps:
  - {start: p, variables: {items: [x, y], results: none yet}}
  - {complete: a, variables: {result: 1}}
  - expect: {sees: {a: {before: [1, null]}}}
  - advance: P1D
  - expect: {open: [rest], variables: {results: none yet}}
