about: Creating comes before the task opens, assigning follows for its first assignee, and completing holds up the case.
source: Camunda 8's manual, User task listeners
deploy: [model.bpmn]
steps:
  - start: p
  - expect: {open: ["a#creating1"]}
  - {complete: "a#creating1", variables: {task: {asignee: ann}}}
  - expect: {incidents: ["a#creating1"]}
  - {resolve: "a#creating1", action: retry, variables: {task: {assignee: ann}}}
  - expect: {open: [a, "a#assigning1"]}
  - {complete: a, as: ann, rejected: true}
  - complete: "a#assigning1"
  - {complete: a, as: bo, rejected: true}
  - {complete: a, as: ann}
  - expect: {open: ["a#completing1"], ended: false}
  - complete: "a#completing1"
  - expect: {ended: true}
