about: A script reads variables and Spin's JSON, sets variables, and gives its last value. Its own names stay its own.
source: Camunda 7's manual, Scripting
deploy: [model.bpmn]
steps:
  - {start: p, variables: {text: '{"id": 7, "items": [1, 2]}', own: kept}}
  - expect: {variables: {count: 2, next: 8, own: kept}}
