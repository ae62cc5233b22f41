movie_sources = files('movie/absent.cpp')
if have_video
  movie_sources = files(
    'movie/container.cpp',
    'movie/encoder.cpp',
    'movie/tracks.cpp',
    'movie/writer.cpp',
  )
endif

# `tessera run`, as a library that tests and fuzzers can link.
cli_lib = static_library(
  'cli',
  files(
    'batch.cpp',
    'boxes.cpp',
    'conveyor.cpp',
    'file_results.cpp',
    'frame_streams.cpp',
    'jobs.cpp',
    'patches.cpp',
    'pipeline_record.cpp',
    'pixels.cpp',
    'progress.cpp',
    'receipts.cpp',
    'report.cpp',
    'run.cpp',
    'run_options.cpp',
    'runner.cpp',
    'video.cpp',
  ),
  movie_sources,
  dependencies: [pipeline_dep, threads_dep, xxhash_dep, json_dep],
)
cli_dep = declare_dependency(link_with: cli_lib, dependencies: pipeline_dep)

tessera_cli = executable(
  'tessera',
  files(
    'bench.cpp',
    'check.cpp',
    'info.cpp',
    'main.cpp',
    'measuring.cpp',
    'profile.cpp',
    'selftest.cpp',
    'selftest_checks.cpp',
    'tune.cpp',
  ),
  cpp_args: version_define,
  dependencies: [cli_dep, tessera_bench_dep, json_dep],
  install: true,
)
