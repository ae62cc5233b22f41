core_sources += files(
  'fusion.cpp',
  'half_range.cpp',
  'kernel_graph.cpp',
  'layouts.cpp',
  'live_ranges.cpp',
  'lowering.cpp',
  'pixel_formats.cpp',
  'planner.cpp',
  'replay_plan.cpp',
  'scheduler.cpp',
  'slices.cpp',
  'variant_table.cpp',
)
