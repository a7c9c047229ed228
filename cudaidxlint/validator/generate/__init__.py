"""Turn a finding in a kernel into a case."""
