id: int-from-block-product
language: cpp
message: a 32-bit variable holds a product of blockIdx.x
rule:
  kind: declaration
  all:
    - has: { field: type, regex: '^(int|unsigned|unsigned int|u?int32_t|auto)$' }
    - has: { stopBy: end, any: [{ pattern: blockIdx.x * $A }, { pattern: $A * blockIdx.x }] }
---
id: int-from-size
language: cpp
message: a 32-bit variable holds a tensor's size
rule:
  kind: declaration
  all:
    - has: { field: type, regex: '^(int|unsigned|unsigned int|u?int32_t)$' }
    - has: { stopBy: end, kind: field_identifier, regex: '^(numel|size|stride)$' }
---
id: cast-after-product
language: cpp
message: a product is widened after it is computed
rule:
  pattern: static_cast<int64_t>($A * $B)
