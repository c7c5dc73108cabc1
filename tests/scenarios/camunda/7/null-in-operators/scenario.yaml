about: Null is empty, has null for a property, counts as 0 in a sum, and is neither more nor less than a number.
source: The Expression Language specification, as Operaton's JUEL runs it
deploy: [model.bpmn]
steps:
  - {start: p, variables: {x: null}}
  - expect: {sees: {a: {isEmpty: true, property: null, sum: 1, isLess: false, isMore: false, negated: true, text: ab}}}
