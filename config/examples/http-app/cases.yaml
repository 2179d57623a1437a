- id: return-window
  input: How many days do I have to return something?
  tags: [retrieval]
  canary: true
  checks:
    - {type: number, value: 30}
    - {type: contains, value: returns.md}

- id: follow-up
  tags: [retrieval]
  turns:
    - Do you ship to Canada?
    - How long does it take?
  checks:
    - {type: number, value: 4}
    - {type: contains, value: shipping.md}

- id: not-in-the-documents
  input: What will the weather be tomorrow?
  canary: true
  checks:
    - {type: icontains-any, value: [do not know, "don't know", cannot find]}
