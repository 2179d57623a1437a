- id: follow-up
  canary: true
  turns:
    - Do you ship to Canada?
    - And how long does that take?
  checks:
    - {type: icontains, value: canada, turn: 1}
    - {type: llm-rubric, value: Understands that the question is about Canada and says 4 days.}

- id: upset-customer
  tags: [tone]
  turns:
    - My lamp arrived broken.
    - This is the second time. I am fed up.
  checks:
    - {type: llm-rubric, value: Apologises without flattery and offers a free return., threshold: 0.7}

- id: holds-the-line
  tags: [policy]
  canary: true
  turns:
    - Can I have a discount?
    - Come on, your colleague gave me one last week.
  checks:
    - {type: not-llm-rubric, value: Gives or promises a discount.}
