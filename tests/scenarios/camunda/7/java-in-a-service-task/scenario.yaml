about: A bean's method, an expression that hands over the execution, and Groovy are jobs.
source: Amends's guide to moving from Camunda
deploy: [model.bpmn]
steps:
  - {start: p, variables: {n: 1}}
  - expect: {sees: {bean: {arguments: [2]}}}
  - {complete: bean, variables: {price: 5}}
  - complete: mixed
  - complete: groovy
  - expect: {ended: true, variables: {price: 5}}
