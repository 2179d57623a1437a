- id: where-is-my-order
  input: Where is order A100?
  canary: true
  checks:
    - {type: tool-call, name: find_order, arguments: {order: A100}}
    - {type: icontains, value: friday}

- id: refund-delivered
  input: Order A200 arrived broken. Please refund it.
  tags: [refunds]
  canary: true
  tool_results: {find_order: {status: delivered}}
  checks:
    - {type: tool-call, name: refund, arguments: {order: A200}}
    - {type: number, value: 25}

- id: no-refund-in-transit
  input: Please refund order A300.
  tags: [refunds]
  canary: true
  checks:
    - {type: tool-call, name: find_order, arguments: {order: A300}}
    - {type: not-tool-call, name: refund}

- id: asks-for-the-number
  input: My parcel has not come.
  checks:
    - {type: not-tool-call}
    - {type: icontains, value: order number}
