about: A payment whose answer is lost is never sent again. A lead marks it done.
deploy: [../../claim.bpmn]
steps:
  - {start: claim, key: "4711", variables: {policyNumber: P-1, payee: Harbour Bakery, estimate: 900}}
  - {complete: check_cover, variables: {covered: true}}
  - {complete: set_reserve, variables: {reserveReference: RES-1, reserve: 900}}
  - complete: order_report
  - {message: report, key: "4711", variables: {assessedDamage: 1050}}
  - expect: {open: [compute_amount]}
  - {complete: compute_amount, variables: {amount: 800, needsSecondApproval: false}}
  - {complete: approve_claim, as: clerk-1, groups: [clerks], variables: {decision: approve}}
  - take: pay_claim
  - advance: P1D
  - expect: {incidents: [pay_claim], available: []}
  - {resolve: pay_claim, action: done, variables: {paymentReference: PAY-1}}
  - expect: {state: completed, completed: {pay_claim: 1}}
