about: A script on create assigns the task, which sets off the listener on assignment.
source: Camunda 7's engine, TaskEntity
deploy: [model.bpmn]
steps:
  - {start: p, variables: {approver: ANN}}
  - expect: {variables: {holder: ann}}
  - {complete: a, as: bo, rejected: true}
  - {complete: a, as: ann}
