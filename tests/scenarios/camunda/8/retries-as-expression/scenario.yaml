about: The number of attempts is worked out when the job is made. What is no number is an incident.
source: Camunda 8's manual, Service tasks
deploy: [model.bpmn]
steps:
  - {start: p, variables: {tries: many}}
  - expect: {incidents: [a], open: []}
  - {resolve: a, action: retry, variables: {tries: 2}}
  - fail: a
  - expect: {incidents: []}
  - advance: PT1M
  - fail: a
  - expect: {incidents: [a]}
