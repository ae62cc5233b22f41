test('links', from_path, args: ['/usr/bin/python3', files('links.py')], suite: 'manual')

# The reader's program cannot link to instrumented objects.
is_instrumented = get_option('b_sanitize') != 'none' or get_option('fuzzers')
if have_tools and have_images and have_onnx and have_trails and not is_instrumented
  test(
    'tutorial',
    from_path,
    args: [
      ['meson', 'devenv', '-C', meson.project_build_root()],
      ['xvfb-run', '-a', '/usr/bin/python3', meson.current_source_dir() / 'tutorial.py'],
    ],
    depends: tessera_cli,
    suite: 'manual',
    timeout: 900,
  )
endif
