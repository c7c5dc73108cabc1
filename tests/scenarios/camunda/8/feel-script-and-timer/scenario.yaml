about: A script's result goes to its variable, and a timer may be FEEL.
source: Camunda 8's manual, Script tasks and Timer events
deploy: [model.bpmn]
steps:
  - {start: p, variables: {items: [{days: 1}, {days: 2}]}}
  - advance: P2D
  - expect: {open: [], variables: {days: 3}}
  - advance: P1D
  - expect: {open: [next]}
