- id: cudaidxlint
  name: cudaidxlint
  description: Finds CUDA, HIP and Triton index-type bugs.
  entry: cudaidxlint
  language: python
  files: &sources (?i)\.(cu|cuh|hip|h|hh|hpp|hxx|inl|inc|ipp|tpp|c|cc|cpp|cxx|py)$
  require_serial: true

- id: cudaidxlint-fix
  name: cudaidxlint --fix
  description: Applies the safe fixes for CUDA, HIP and Triton index-type bugs, and reports the rest.
  entry: cudaidxlint --fix
  language: python
  files: *sources
  require_serial: true
