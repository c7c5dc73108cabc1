about: A business error from a task's listener takes the task's error path.
source: Camunda 7's engine, TaskEntity
deploy: [model.bpmn]
steps:
  - start: p
  - {error: "a#create1", code: UNFIT}
  - expect: {open: [mend]}
