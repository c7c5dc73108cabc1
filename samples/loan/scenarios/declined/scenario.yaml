about: A poor score is declined, whatever the income.
deploy: [../../loan.bpmn, ../../loan.dmn]
steps:
  - start: loan
    variables: {applicant: Ada Example, amount: 10000, months: 36, income: 9000, creditScore: 500, hasDefaulted: false}
  - expect: {state: completed, completed: {loan_declined: 1, review: 0}}
