core_sources += files(
  'faults.cpp',
  'graph.cpp',
  'host_evaluation.cpp',
  'loop.cpp',
  'node.cpp',
  'placement.cpp',
  'rewrite.cpp',
  'trace.cpp',
)
