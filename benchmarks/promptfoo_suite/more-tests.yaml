- vars: {question: From a file}
  metadata: {tags: [files]}
  assert: [{type: not-starts-with, value: Sorry}]
