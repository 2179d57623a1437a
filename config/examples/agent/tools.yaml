- name: find_order
  description: Look up an order's status.
  parameters: &order
    type: object
    properties: {order: {type: string, description: "The order number, such as A100"}}
    required: [order]
  result: {status: shipped, arrives: Friday}

- name: refund
  description: Refund a delivered order in full.
  parameters: *order
  result: {refunded: true, amount: 25}
