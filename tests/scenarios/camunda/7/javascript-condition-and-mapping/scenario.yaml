about: A condition and a mapping may be JavaScript.
source: Camunda 7's manual, Scripting
deploy: [model.bpmn]
steps:
  - {start: p, variables: {items: [1, 2]}}
  - {start: p, variables: {items: [1]}}
  - expect: {open: [big, small], sees: {big: {sum: 1+2}}}
