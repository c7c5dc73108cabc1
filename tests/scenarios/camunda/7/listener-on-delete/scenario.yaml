about: A listener on delete has run before the path that interrupts the task goes on.
source: Camunda 7's engine, TaskEntity
deploy: [model.bpmn]
steps:
  - start: p
  - advance: P1D
  - expect: {open: [chase], sees: {chase: {who: ann}}}
  - complete: chase
  - expect: {ended: true}
