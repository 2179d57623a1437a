- id: return-window
  input: How long do I have to return an order?
  canary: true
  checks:
    - {type: number, value: 30}
