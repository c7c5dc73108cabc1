about: A start listener sets local variables after the inputs. An end listener sets the case's, after the outputs.
source: Camunda 8's manual, Execution listeners
deploy: [model.bpmn]
steps:
  - {start: p, variables: {local: outer}}
  - expect: {open: ["a#before1"], sees: {"a#before1": {input: 1}}}
  - {complete: "a#before1", variables: {local: 2}}
  - expect: {sees: {a: {local: 2}}, variables: {local: outer}}
  - complete: a
  - expect: {sees: {"a#after1": {output: 2}}}
  - {complete: "a#after1", variables: {last: 3}}
  - expect: {ended: true, variables: {last: 3}}
