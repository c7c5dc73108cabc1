about: Instances count from 1. One that the completion condition cuts off leaves null.
source: Camunda 8's manual, Multi-instance
deploy: [model.bpmn]
steps:
  - {start: p, variables: {items: [x, y, z], result: outer}}
  - {complete: a, where: {item: z, loopCounter: 3}, variables: {result: 30}}
  - {complete: a, where: {item: x, loopCounter: 1}, variables: {result: 10}}
  - expect: {ended: true, variables: {results: [10, null, 30], result: outer}}
