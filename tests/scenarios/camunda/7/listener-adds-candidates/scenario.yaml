about: Expressions change a task's candidates and priority, and one on complete learns who did it.
source: Camunda 7's engine, TaskEntity
deploy: [model.bpmn]
steps:
  - {start: p, variables: {team: audit}}
  - {complete: a, as: bo, groups: [clerks], rejected: true}
  - {complete: a, as: ann, groups: [audit]}
  - expect: {variables: {done: ann51}}
