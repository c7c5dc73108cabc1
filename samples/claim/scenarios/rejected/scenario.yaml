about: A rejection releases the reserve.
deploy: [../../claim.bpmn]
steps:
  - {start: claim, key: "4711", variables: {policyNumber: P-1, payee: Harbour Bakery, estimate: 900}}
  - {complete: check_cover, variables: {covered: true}}
  - {complete: set_reserve, variables: {reserveReference: RES-1, reserve: 900}}
  - complete: order_report
  - {message: report, key: "4711", variables: {assessedDamage: 12250}}
  - expect: {open: [compute_amount]}
  - {complete: compute_amount, variables: {amount: 12000, needsSecondApproval: true}}
  - {complete: approve_claim, as: clerk-1, groups: [clerks], variables: {decision: approve}}
  - {complete: second_approval, as: lead, groups: [leads], variables: {secondDecision: reject}}
  - expect: {open: [release_reserve], sees: {release_reserve: {reserveReference: RES-1}}}
  - complete: release_reserve
  - expect: {state: completed, completed: {claim_rejected: 1, pay_claim: 0}}
