about: A parcel that the carrier refuses undoes the finished transaction too.
deploy: [../../order.bpmn]
steps:
  - start: order
    key: A-1
    variables: {item: lamp, quantity: 2, amount: 59.80, card: good, address: 1 Quay Street}
  - {complete: hold_stock, variables: {response: {id: ST-1}}}
  - {complete: hold_payment, variables: {response: {id: PAY-1}}}
  - complete: take_stock
  - {complete: charge_payment, variables: {response: {receipt: RCP-1}}}
  - {complete: book_parcel, variables: {response: {id: PCL-1}}}
  - {error: ship_parcel, code: NOT_SHIPPED}
  - expect: {open: [cancel_parcel], sees: {cancel_parcel: {parcel: PCL-1}}}
  - complete: cancel_parcel
  - complete: refund_payment
  - complete: put_stock_back
  - expect: {open: [release_payment]}
  - complete: release_payment
  - complete: release_stock
  - expect: {state: completed, variables: {problem: NOT_SHIPPED}}
