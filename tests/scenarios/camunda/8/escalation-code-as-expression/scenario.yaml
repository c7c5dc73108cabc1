about: An escalation's code may be FEEL too.
source: Camunda 8's manual, Escalation events
deploy: [model.bpmn]
steps:
  - {start: p, variables: {level: 2}}
  - expect: {open: [a, look]}
