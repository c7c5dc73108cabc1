about: A call may compute the tag of the version that it wants.
source: Camunda 7's manual, Call activity
deploy: [model.bpmn, old.bpmn]
steps:
  - deploy: [new.bpmn]
  - {start: p, variables: {tag: "1.0"}}
  - expect: {open: [old]}
