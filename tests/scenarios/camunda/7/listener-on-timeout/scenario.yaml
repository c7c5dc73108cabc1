about: A listener on timeout runs whenever its timer fires, and leaves the task open.
source: Camunda 7's engine, TaskEntity
deploy: [model.bpmn]
steps:
  - {start: p, variables: {reminders: 0}}
  - advance: P4D
  - expect: {open: [a], variables: {reminders: 2}}
  - {complete: a, as: ann, rejected: true}
  - {complete: a, as: lead}
