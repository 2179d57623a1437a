- role: system
  content: |
    {% if plan == "premium" %}Be generous.{% else %}Be brief.{% endif %}
- role: user
  content: "Customer: {{question}}"
