ruleDirs: []
languageGlobs:
  cpp: ["*.cu", "*.cuh"]
