about: An uncovered claim is declined, and its number is never used again.
deploy: [../../claim.bpmn]
steps:
  - {start: claim, key: "4711", variables: {policyNumber: P-1, payee: Harbour Bakery, estimate: 900}}
  - {complete: check_cover, variables: {covered: false}}
  - expect: {state: completed, completed: {claim_declined: 1, set_reserve: 0}}
  - {start: claim, key: "4711", rejected: true}
